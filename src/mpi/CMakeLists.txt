# One library for each MPI that is found, since their ABIs differ. A second name, libcasper, picks the ghosts.
# For other MPIs, kit/build does the same on the user's machine.

# These need no mpi.h.
set(prebuilt profilers.c turn.c ghost/spread.c ghost/topology.c)
add_subdirectory(kit)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c ghost/*.c ghost/*/*.c)
list(REMOVE_ITEM sources casper.c ${prebuilt})

function(add_mpi_libraries family)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${family})
  set(headers ${CMAKE_CURRENT_SOURCE_DIR}/kit/headers.h)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(OUTPUT ${generated}/calls.h ${generated}/wrappers.c DEPENDS generate-wrappers ${headers}
    WORKING_DIRECTORY ${generated}
    COMMAND ${WITH_OUR_COMPILER} ${YONDER_MPICC_${family}} -w -E -P -x c ${headers} -o headers.i
    COMMAND generate-wrappers headers.i calls.h wrappers.c)
  add_custom_target(mpi_calls_${family} DEPENDS ${generated}/calls.h)
  set_source_files_properties(${generated}/wrappers.c PROPERTIES
    COMPILE_OPTIONS "-Wno-deprecated-declarations;-fexceptions")

  add_library(mpi_engines_${family} OBJECT ${sources} ${generated}/wrappers.c)
  add_dependencies(mpi_engines_${family} mpi_calls_${family})
  target_include_directories(mpi_engines_${family} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(mpi_engines_${family} SYSTEM PRIVATE ${generated})
  target_link_libraries(mpi_engines_${family} PUBLIC mpi_support mpi_${family})

  add_library(yonder-mpi_${family} SHARED)
  add_library(casper_${family} SHARED casper.c)
  foreach(name yonder-mpi casper)
    target_link_libraries(${name}_${family} PRIVATE mpi_engines_${family})
    target_link_options(${name}_${family} PRIVATE LINKER:--as-needed LINKER:-z,nodelete
      $<$<NOT:$<BOOL:${YONDER_SANITIZE}>>:LINKER:--no-undefined>
      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    set_target_properties(${name}_${family} PROPERTIES OUTPUT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/yonder/${family})
    install(TARGETS ${name}_${family} DESTINATION lib/yonder/${family})
  endforeach()
endfunction()

foreach(family ${MPI_FAMILIES})
  add_mpi_libraries(${family})
endforeach()
