# find_package(Yonder [COMPONENTS NAME...]) makes a target Yonder::NAME for each part that is installed:
#
#   yonder                        the command
#   cci, dOpenCL                  libraries
#   casper_FAMILY, bench_FAMILY   libraries for mpich or openmpi; link them ahead of that MPI

function(_yonder_import name kind file)
  # The real path, since this file may have been found through a link like /lib.
  get_filename_component(here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(prefix "${here}/../../.." ABSOLUTE)
  if(TARGET Yonder::${name} OR NOT EXISTS "${prefix}/${file}")
    return()
  elseif(kind STREQUAL "PROGRAM")
    add_executable(Yonder::${name} IMPORTED)
  else()
    add_library(Yonder::${name} SHARED IMPORTED)
    set_target_properties(Yonder::${name} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include")
  endif()
  set_target_properties(Yonder::${name} PROPERTIES IMPORTED_LOCATION "${prefix}/${file}")
endfunction()

_yonder_import(yonder PROGRAM bin/yonder)
_yonder_import(cci LIBRARY lib/libcci.so.2)
_yonder_import(dOpenCL LIBRARY lib/libdOpenCL.so.0)
foreach(_yonder_family mpich openmpi)
  _yonder_import(casper_${_yonder_family} LIBRARY lib/yonder/${_yonder_family}/libcasper.so)
  _yonder_import(bench_${_yonder_family} LIBRARY lib/yonder/${_yonder_family}/libyonder-bench.so)
endforeach()

foreach(_yonder_part ${Yonder_FIND_COMPONENTS})
  if(TARGET Yonder::${_yonder_part})
    set(Yonder_${_yonder_part}_FOUND TRUE)
  elseif(Yonder_FIND_REQUIRED_${_yonder_part})
    set(Yonder_FOUND FALSE)
    set(Yonder_NOT_FOUND_MESSAGE "This Yonder was built without ${_yonder_part}.")
  endif()
endforeach()
