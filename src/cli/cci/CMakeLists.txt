find_package(ZLIB REQUIRED)

add_library(cci_program STATIC data.c program.c side.c)
target_link_libraries(cci_program PUBLIC cci yonder_base)

# The programs find the library relative to themselves, so the tree works wherever it is put.
function(add_cci_program name folder path_to_lib)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE cci_program ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN/${path_to_lib})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()

add_cci_program(cci_info bin ../lib)
add_cci_program(opt libexec/yonder ../../lib)
add_cci_program(pingpong libexec/yonder ../../lib)
add_cci_program(rma_verify libexec/yonder ../../lib ZLIB::ZLIB)
add_cci_program(stream libexec/yonder ../../lib)
