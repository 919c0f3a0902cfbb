pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)

add_layer(yonder_results STATIC . results)
target_link_libraries(yonder_results PUBLIC yonder_base PkgConfig::JANSSON PkgConfig::UUID m)
target_link_libraries(yonder PRIVATE yonder_results)

add_library(bench_rig STATIC opencl/measure.c opencl/pattern.c opencl/rig.c)
target_link_libraries(bench_rig PUBLIC yonder_results OpenCL::OpenCL)

add_executable(bench-opencl opencl/main.c opencl/cases.c)
target_link_libraries(bench-opencl PRIVATE bench_rig)
set_target_properties(bench-opencl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder)
install(TARGETS bench-opencl DESTINATION libexec/yonder)

add_subdirectory(library)
add_subdirectory(ranks)
