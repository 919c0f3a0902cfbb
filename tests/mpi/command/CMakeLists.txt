add_mpi_program(loaded loaded.c)

# The tests build these themselves. This is for the linter.
list(GET MPI_FAMILIES 0 family)
add_library(mpi_profiler_sources OBJECT EXCLUDE_FROM_ALL profiled.c profiler.c fortran_profiler.c)
target_link_libraries(mpi_profiler_sources PRIVATE mpi_${family})
