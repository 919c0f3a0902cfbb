# CMake's own FindMPI finds one MPI, and Yonder builds for each. For every family in MPI_FAMILIES, this makes a
# target mpi_FAMILY from the flags of its compiler wrapper. -DYONDER_MPICC_FAMILY=PATH chooses the wrapper, and
# OFF leaves the family out.

# A wrapper may name a compiler that is not installed, as conda's do. Only its flags are needed.
set(ENV{MPICH_CC} ${CMAKE_C_COMPILER})
set(ENV{OMPI_CC} ${CMAKE_C_COMPILER})
set(WITH_OUR_COMPILER ${CMAKE_COMMAND} -E env MPICH_CC=${CMAKE_C_COMPILER} OMPI_CC=${CMAKE_C_COMPILER})

function(is_of_family result wrapper)
  execute_process(COMMAND ${wrapper} -E -dM -x c -include mpi.h /dev/null OUTPUT_VARIABLE macros ERROR_QUIET)
  string(FIND "${macros}" "#define ${family_macro} " at)
  if(at EQUAL -1)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(find_mpi family family_macro)
  find_program(YONDER_MPICC_${family} NAMES mpicc mpicc.${family} VALIDATOR is_of_family
    DOC "The C compiler wrapper of ${family}")
  if(NOT YONDER_MPICC_${family})
    return()
  endif()
  execute_process(COMMAND ${YONDER_MPICC_${family}} -show OUTPUT_VARIABLE shown)
  separate_arguments(words UNIX_COMMAND "${shown}")
  add_library(mpi_${family} INTERFACE)
  foreach(word ${words})
    if(word MATCHES "^-I(.+)")
      target_include_directories(mpi_${family} SYSTEM INTERFACE ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-L(.+)")
      target_link_directories(mpi_${family} INTERFACE ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-l")
      target_link_libraries(mpi_${family} INTERFACE ${word})
    endif()
  endforeach()
  set(MPI_FAMILIES ${MPI_FAMILIES} ${family} PARENT_SCOPE)
endfunction()

set(MPI_FAMILIES "")
find_mpi(mpich MPICH_VERSION)
find_mpi(openmpi OPEN_MPI)
