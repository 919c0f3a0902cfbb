# Tests that start MPI jobs. To run some by hand:
#   YONDER_TEST_BUILD=build /usr/bin/python3 -m pytest tests/mpi -k PATTERN
# With YONDER_TEST_MPICC=PREFIX/bin/mpicc they use that MPI, for which `yonder mpi` builds on demand. That serves
# the engines' tests; some of test_command.py and test_bench.py, and those with mpi4py, need the build's own MPI.

# A sanitizer's runtime must be the first library of a process, and ours are preloaded.
if(YONDER_SANITIZE OR NOT (TARGET yonder-mpi_mpich OR TARGET yonder-mpi_openmpi))
  add_test(NAME mpi COMMAND sh -c "echo 'needs an MPI, and a build without sanitizers'; exit 77")
  set_tests_properties(mpi PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# Nothing here gains from it, and GCC would repeat at the link the warning that the harness switches off.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
set(mpi_programs ${CMAKE_CURRENT_BINARY_DIR})

# For each MPI, the target NAME_FAMILY and the file FAMILY/NAME. Unless the sources have a `main`, it gets the
# one that runs scenarios.
function(add_mpi_program name)
  foreach(family ${MPI_FAMILIES})
    add_executable(${name}_${family} ${ARGN})
    target_link_libraries(${name}_${family} PRIVATE mpi_harness_${family})
    set_target_properties(${name}_${family} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${mpi_programs}/${family})
  endforeach()
endfunction()

add_subdirectory(harness)
file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(REMOVE_ITEM lists harness/CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# Ranks spin, so only one of these tests runs at a time. Together they are long, so they start early.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "^test_|\\.py$" "" name ${file})
  add_pytest(mpi.${name} ${file})
  set_tests_properties(mpi.${name} PROPERTIES RESOURCE_LOCK mpi COST 50)
endforeach()
