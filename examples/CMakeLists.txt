find_package(PNG REQUIRED)

add_executable(mandelbrot mandelbrot.c)
target_link_libraries(mandelbrot PRIVATE OpenCL::OpenCL PNG::PNG m)
set_target_properties(mandelbrot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder)
install(TARGETS mandelbrot DESTINATION libexec/yonder)
