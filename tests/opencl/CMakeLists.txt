# Plain OpenCL programs that know nothing of Yonder. The system tests run them on each server and driver.

add_library(opencl_fixture OBJECT fixture.c)
target_link_libraries(opencl_fixture PUBLIC opencl_rig PkgConfig::CMOCKA)

file(GLOB topics CONFIGURE_DEPENDS test_*.c)
foreach(source ${topics})
  get_filename_component(name ${source} NAME_WE)
  add_executable(opencl_${name} ${source})
  set_target_properties(opencl_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(opencl_${name} PRIVATE opencl_fixture)
endforeach()

set(module ${CMAKE_CURRENT_BINARY_DIR}/answer.spv)
find_program(SPIRV_AS spirv-as)
if(SPIRV_AS)
  add_custom_command(OUTPUT ${module} DEPENDS answer.spvasm
    COMMAND ${SPIRV_AS} --target-env spv1.0 ${CMAKE_CURRENT_SOURCE_DIR}/answer.spvasm -o ${module})
  target_sources(opencl_test_il PRIVATE ${module})
endif()

file(GLOB random_sources CONFIGURE_DEPENDS random/*.c)
add_executable(random_program ${random_sources})
target_include_directories(random_program PRIVATE .)
target_link_libraries(random_program PRIVATE opencl_rig)

add_executable(verdicts verdicts.c)
target_link_libraries(verdicts PRIVATE scenario_runner)

# Without sanitizers, so that they load into any process.
foreach(layer discrete_memory built_in_kernel early_clock gpu_habits stalls unreliable_driver usm_on_svm)
  add_library(${layer} MODULE ${layer}.c)
  target_include_directories(${layer} PRIVATE ../rig ${OpenCL_INCLUDE_DIRS})
  target_compile_options(${layer} PRIVATE -fno-sanitize=all)
  target_link_options(${layer} PRIVATE -fno-sanitize=all LINKER:-z,nodelete)
  target_link_libraries(${layer} PRIVATE Threads::Threads)
endforeach()

add_executable(first_device first_device.c)
target_link_libraries(first_device PRIVATE opencl_rig)

add_executable(discrete_memory_check discrete_memory_check.c)
target_link_libraries(discrete_memory_check PRIVATE opencl_fixture)
