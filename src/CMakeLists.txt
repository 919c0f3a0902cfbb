include(${PROJECT_SOURCE_DIR}/cmake/PrivateOpenSSL.cmake)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(LIBSECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
find_path(UTHASH_INCLUDE_DIR uthash.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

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
target_link_libraries(yonder_base PUBLIC Threads::Threads PRIVATE PkgConfig::INIH)

add_layer(yonder_net STATIC net/event net/transport net/transport/tcp net/transport/udp net/transport/shm
  net/secure net/link net/session)
target_link_libraries(yonder_net PUBLIC yonder_base yonder_openssl ${CMAKE_DL_LIBS})
# Only libfabric's headers are needed: the library is loaded when a connection asks for it.
file(GLOB fabric_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} net/transport/fabric/*.c)
if(LIBFABRIC_FOUND)
  list(REMOVE_ITEM fabric_sources net/transport/fabric/absent.c)
  target_include_directories(yonder_net SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIRS})
else()
  set(fabric_sources net/transport/fabric/absent.c)
endif()
target_sources(yonder_net PRIVATE ${fabric_sources})

# Apart, so that CCI and the MPI engines need no zstd.
add_layer(yonder_packing STATIC net/packing)
target_link_libraries(yonder_packing PUBLIC yonder_net PkgConfig::ZSTD)

add_layer(cci SHARED cci)
target_include_directories(cci PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cci PRIVATE yonder_net)
target_link_options(cci PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cci/cci.map)
set_target_properties(cci PROPERTIES SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS cci DESTINATION lib)
install(FILES cci/cci.pc DESTINATION lib/pkgconfig)
add_subdirectory(cli/cci)

add_subdirectory(mpi)

add_layer(yonder_wire STATIC wire)
target_include_directories(yonder_wire SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(yonder_wire PUBLIC yonder_packing)

add_layer(yonder_listener STATIC server server/ledger server/confinement server/uploads)
target_link_libraries(yonder_listener PUBLIC yonder_wire)
target_include_directories(yonder_listener SYSTEM PRIVATE ${LIBSECCOMP_INCLUDE_DIRS}) # only workers call it

add_layer(yonder_client OBJECT client/core client/session client/schedule client/memory client/memory/tracking
  client/program client/program/includes client/predict client/mobility client/dopencl client/api)
target_include_directories(yonder_client PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_include_directories(yonder_client SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(yonder_client PUBLIC yonder_wire)

# They stay loaded, because their threads do.
function(add_client_library name file)
  add_library(${name} SHARED ${ARGN})
  if(OPENSSL_ARCHIVES)
    target_sources(${name} PRIVATE client/libraries/private_openssl.c)
  endif()
  target_link_libraries(${name} PRIVATE yonder_client)
  target_link_options(${name} PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/libraries/${file}.map)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

add_client_library(yonder-icd icd)
add_client_library(dOpenCL dopencl client/libraries/dopencl.c)
set_target_properties(dOpenCL PROPERTIES SOVERSION 0)

file(GLOB_RECURSE worker_sources CONFIGURE_DEPENDS server/worker/*.c)
add_executable(yonder-worker ${worker_sources})
target_link_libraries(yonder-worker PRIVATE yonder_listener yonder_wire OpenCL::OpenCL PkgConfig::LIBSECCOMP)

add_library(yonder_commands STATIC cli/options.c cli/serving.c)
target_link_libraries(yonder_commands PUBLIC yonder_listener)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/(options|serving)\\.c$")
add_executable(yonder ${cli_sources})
target_include_directories(yonder SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(yonder PRIVATE yonder_client yonder_commands PkgConfig::JANSSON PkgConfig::LIBELF)

add_subdirectory(bench)

add_executable(dcld cli/dcld/main.c)
target_link_libraries(dcld PRIVATE yonder_commands)

set_target_properties(yonder dcld PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_target_properties(yonder-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/yonder)
install(TARGETS yonder dcld DESTINATION bin)
install(TARGETS yonder-worker DESTINATION libexec/yonder)
install(TARGETS yonder-icd dOpenCL DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include)
