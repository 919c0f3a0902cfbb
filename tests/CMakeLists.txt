pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

foreach(folder unit opencl cci mpi system)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
