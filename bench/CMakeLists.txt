# The programs that bench/run times. They are not installed.
add_library(bench_support STATIC measure.c pattern.c rig.c)
target_link_libraries(bench_support PUBLIC OpenCL::OpenCL)

add_executable(opencl-cost opencl_cost.c cases.c)
target_link_libraries(opencl-cost PRIVATE bench_support)

add_executable(opencl-footprint opencl_footprint.c)
target_link_libraries(opencl-footprint PRIVATE bench_support)

add_executable(opencl-cluster opencl_cluster.c)
target_include_directories(opencl-cluster PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(opencl-cluster PRIVATE bench_support)

find_package(OpenSSL 3 REQUIRED)
add_executable(bare-forwarder bare_forwarder.c)
target_link_libraries(bare-forwarder PRIVATE bench_support OpenSSL::SSL)
