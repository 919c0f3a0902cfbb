find_package(OpenSSL 3.0 REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)

# A layer is the C files of its folders.
function(add_layer name type)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} ${type} ${sources})
endfunction()

add_layer(yonder_base STATIC base)
target_include_directories(yonder_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(yonder_base SYSTEM PUBLIC ${UTHASH_INCLUDE_DIR})
target_compile_definitions(yonder_base PUBLIC YONDER_VERSION="${PROJECT_VERSION}")
# Initializers leave trailing members zero on purpose. Nothing here may be interposed.
target_compile_options(yonder_base PUBLIC -Wno-missing-field-initializers -fno-semantic-interposition)
target_link_libraries(yonder_base PUBLIC Threads::Threads)

add_layer(yonder_net STATIC net net/tcp)
target_link_libraries(yonder_net PUBLIC yonder_base OpenSSL::SSL)

add_layer(yonder_wire STATIC wire)
target_include_directories(yonder_wire SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(yonder_wire PUBLIC yonder_net)

add_layer(yonder_listener STATIC server)
target_link_libraries(yonder_listener PUBLIC yonder_net)

add_layer(yonder_client OBJECT client)
target_link_libraries(yonder_client PUBLIC yonder_wire)

# It stays loaded, because its threads do.
add_library(yonder-icd SHARED)
target_link_libraries(yonder-icd PRIVATE yonder_client)
target_link_options(yonder-icd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/icd.map LINKER:-Bsymbolic LINKER:-z,nodelete)

file(GLOB worker_sources CONFIGURE_DEPENDS server/worker/*.c)
add_executable(yonder-worker ${worker_sources})
target_link_libraries(yonder-worker PRIVATE yonder_listener yonder_wire OpenCL::OpenCL)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(yonder ${cli_sources})
target_link_libraries(yonder PRIVATE yonder_client yonder_listener PkgConfig::JANSSON)

set_target_properties(yonder PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_target_properties(yonder-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder)
set_target_properties(yonder-icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS yonder DESTINATION bin)
install(TARGETS yonder-worker DESTINATION libexec/yonder)
install(TARGETS yonder-icd DESTINATION lib)
