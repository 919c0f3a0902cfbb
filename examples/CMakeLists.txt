find_package(PNG REQUIRED)

add_executable(mandelbrot mandelbrot.c)
target_link_libraries(mandelbrot PRIVATE OpenCL::OpenCL PNG::PNG m)

add_executable(stencil stencil.c)
target_link_libraries(stencil PRIVATE OpenCL::OpenCL)

set_target_properties(mandelbrot stencil PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder)
install(TARGETS mandelbrot stencil DESTINATION libexec/yonder)
