# The programs that the benchmarks use beside bench-opencl. They are not installed.
add_executable(opencl-footprint opencl_footprint.c)
target_link_libraries(opencl-footprint PRIVATE bench_rig)

add_executable(opencl-scale opencl_scale.c)
target_link_libraries(opencl-scale PRIVATE bench_rig)

add_executable(opencl-cluster opencl_cluster.c)
target_include_directories(opencl-cluster PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(opencl-cluster PRIVATE bench_rig)

find_package(OpenSSL 3 REQUIRED)
add_executable(bare-forwarder bare_forwarder.c)
target_link_libraries(bare-forwarder PRIVATE bench_rig OpenSSL::SSL)

add_executable(delay-line delay_line.c)
target_link_libraries(delay-line PRIVATE bench_rig)
