# One library for each MPI that is found, since their ABIs differ. A second name, libcasper, picks the ghosts.

find_package(Python3 COMPONENTS Interpreter)
pkg_check_modules(HWLOC IMPORTED_TARGET hwloc)
file(GLOB sources CONFIGURE_DEPENDS *.c ghost/*.c ghost/*/*.c)
list(FILTER sources EXCLUDE REGEX /casper\\.c$)

function(add_mpi_libraries family)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${family})
  add_custom_command(OUTPUT ${generated}/calls.h ${generated}/wrappers.c DEPENDS generate_wrappers.py
    COMMAND ${WITH_OUR_COMPILER} ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/generate_wrappers.py
      ${YONDER_MPICC_${family}} ${generated})
  add_custom_target(mpi_calls_${family} DEPENDS ${generated}/calls.h)
  set_source_files_properties(${generated}/wrappers.c PROPERTIES
    COMPILE_OPTIONS "-Wno-deprecated-declarations;-fexceptions")

  add_library(mpi_engines_${family} OBJECT ${sources} ${generated}/wrappers.c)
  add_dependencies(mpi_engines_${family} mpi_calls_${family})
  target_include_directories(mpi_engines_${family} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(mpi_engines_${family} SYSTEM PRIVATE ${generated})
  target_link_libraries(mpi_engines_${family} PUBLIC yonder_net mpi_${family})
  if(HWLOC_FOUND)
    target_compile_definitions(mpi_engines_${family} PRIVATE HAVE_HWLOC)
    target_link_libraries(mpi_engines_${family} PUBLIC PkgConfig::HWLOC)
  endif()

  add_library(yonder-mpi_${family} SHARED)
  add_library(casper_${family} SHARED casper.c)
  foreach(name yonder-mpi casper)
    target_link_libraries(${name}_${family} PRIVATE mpi_engines_${family})
    target_link_options(${name}_${family} PRIVATE LINKER:--as-needed LINKER:-z,nodelete
      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    set_target_properties(${name}_${family} PROPERTIES OUTPUT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/yonder/${family})
    install(TARGETS ${name}_${family} DESTINATION lib/yonder/${family})
  endforeach()
endfunction()

if(Python3_FOUND)
  foreach(family ${MPI_FAMILIES})
    add_mpi_libraries(${family})
  endforeach()
elseif(MPI_FAMILIES)
  message(WARNING "The MPI engines are left out: generating their wrappers needs Python 3.")
endif()
