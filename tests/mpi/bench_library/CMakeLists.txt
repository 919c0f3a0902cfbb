add_mpi_program(bench_scenarios scenarios.c)
add_mpi_program(bench_start start.c)
foreach(family ${MPI_FAMILIES})
  target_link_libraries(bench_scenarios_${family} PRIVATE yonder-bench_${family})
  target_link_libraries(bench_start_${family} PRIVATE yonder-bench_${family})
endforeach()

add_library(bench_bad_network MODULE bad_network.c)
target_include_directories(bench_bad_network PRIVATE ${PROJECT_SOURCE_DIR}/include)
