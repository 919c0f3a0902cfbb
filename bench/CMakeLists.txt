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

# For bench/mpi, as FAMILY/NAME. A sanitizer's runtime would have to come before the preloaded engines.
if(NOT YONDER_SANITIZE)
  add_custom_target(bench-mpi)
  foreach(family ${MPI_FAMILIES})
    foreach(name halo tasks stalls loops)
      add_executable(bench-${name}_${family} mpi_${name}.c mpi_rig.c)
      target_link_libraries(bench-${name}_${family} PRIVATE mpi_${family} m)
      set_target_properties(bench-${name}_${family} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${family})
      add_dependencies(bench-mpi bench-${name}_${family})
    endforeach()
  endforeach()
endif()
