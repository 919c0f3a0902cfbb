# What `mpiexec yonder bench` becomes, once for each MPI.

file(GLOB sources CONFIGURE_DEPENDS *.c)

foreach(family ${MPI_FAMILIES})
  if(NOT TARGET yonder-mpi_${family})
    continue()
  endif()
  set(target bench-ranks_${family})
  add_executable(${target} ${sources})
  target_include_directories(${target} SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  # libyonder-mpi comes before the MPI, and so stands in for it as if it were preloaded.
  target_link_libraries(${target} PRIVATE
    yonder-mpi_${family} yonder-bench_${family} cci yonder_results yonder_net mpi_${family})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME bench-ranks INSTALL_RPATH_USE_LINK_PATH ON
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../../../lib/yonder/${family};$ORIGIN/../../../lib"
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder/${family})
  install(TARGETS ${target} DESTINATION libexec/yonder/${family})
endforeach()

install(FILES ${PROJECT_SOURCE_DIR}/examples/bench.ini DESTINATION share/yonder)
