add_library(mpich_finalize MODULE mpich_finalize.c)
add_library(mpich_yield MODULE mpich_yield.c)

foreach(family ${MPI_FAMILIES})
  add_library(mpi_harness_${family} STATIC checks.c main.c)
  target_include_directories(mpi_harness_${family} PUBLIC . ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(mpi_harness_${family} PUBLIC mpi_${family} Threads::Threads)
  add_dependencies(mpi_harness_${family} mpich_finalize mpich_yield)
  # GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
  target_compile_options(mpi_harness_${family} PUBLIC $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
endforeach()
