find_package(PNG REQUIRED)

add_executable(mandelbrot mandelbrot.c)
target_link_libraries(mandelbrot PRIVATE OpenCL::OpenCL PNG::PNG m)

add_executable(stencil stencil.c)
target_link_libraries(stencil PRIVATE OpenCL::OpenCL)

set_target_properties(mandelbrot stencil PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder)
install(TARGETS mandelbrot stencil DESTINATION libexec/yonder)

# By a command of its own, so that the project needs no C++ compiler.
find_program(YONDER_SYCL_COMPILER icpx DOC "A compiler that takes -fsycl, for the SYCL example; OFF for none")
if(YONDER_SYCL_COMPILER)
  set(life ${PROJECT_BINARY_DIR}/libexec/yonder/life)
  get_filename_component(sycl_bin ${YONDER_SYCL_COMPILER} DIRECTORY)
  add_custom_command(OUTPUT ${life} DEPENDS life.cpp VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/libexec/yonder
    COMMAND ${YONDER_SYCL_COMPILER} -fsycl -O2 ${CMAKE_CURRENT_SOURCE_DIR}/life.cpp -o ${life}
      -Wl,-rpath,${sycl_bin}/../lib)
  add_custom_target(sycl-example ALL DEPENDS ${life})
endif()
