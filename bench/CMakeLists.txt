# The programs that the benchmarks use beside bench-opencl. They are not installed.
add_library(bench_pause OBJECT pause.c)
foreach(name footprint scale cluster habits distance moving transfers pointers)
  add_executable(opencl-${name} opencl_${name}.c)
  target_link_libraries(opencl-${name} PRIVATE bench_rig bench_pause)
endforeach()
target_link_libraries(opencl-habits PRIVATE Threads::Threads)
target_include_directories(opencl-cluster PRIVATE ${PROJECT_SOURCE_DIR}/include)

find_package(OpenSSL 3 REQUIRED)
add_executable(bare-forwarder bare_forwarder.c)
target_link_libraries(bare-forwarder PRIVATE bench_rig OpenSSL::SSL)

add_executable(delay-line delay_line.c)
target_link_libraries(delay-line PRIVATE bench_rig)
