# The library of <yonder/bench.h>, once for each MPI.

foreach(family ${MPI_FAMILIES})
  set(target yonder-bench_${family})
  add_library(${target} SHARED collectives.c host.c job.c timer.c)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${target} PRIVATE yonder_base mpi_${family})
  target_link_options(${target} PRIVATE LINKER:--as-needed
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME yonder-bench SOVERSION 0 INSTALL_RPATH_USE_LINK_PATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/yonder/${family})
  install(TARGETS ${target} DESTINATION lib/yonder/${family})
endforeach()
