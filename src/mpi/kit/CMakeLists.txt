# What `yonder mpi` needs to build the engines for an MPI on the user's machine. It takes no MPI to make this.

set(kit ${PROJECT_BINARY_DIR}/libexec/yonder/mpi-kit)
set(src ${PROJECT_SOURCE_DIR}/src)

# Any compiler must be able to link this, so it holds plain machine code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE OFF)
list(TRANSFORM prebuilt PREPEND ${src}/mpi/ OUTPUT_VARIABLE own_sources)
file(GLOB base_sources CONFIGURE_DEPENDS ${src}/base/*.c)
list(FILTER base_sources EXCLUDE REGEX "/config\\.c$") # it needs inih
add_library(mpi_support STATIC ${own_sources} ${base_sources} ${src}/net/transport/udp/datagram.c)
set_target_properties(mpi_support PROPERTIES OUTPUT_NAME support)
target_link_libraries(mpi_support PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
  set_property(TARGET mpi_support APPEND PROPERTY ${property} $<TARGET_PROPERTY:yonder_base,INTERFACE_${property}>)
  set_property(TARGET mpi_support PROPERTY INTERFACE_${property} $<TARGET_PROPERTY:yonder_base,INTERFACE_${property}>)
endforeach()

# Only hwloc's headers are needed: the library is loaded when CSP_TOPO asks for it.
pkg_check_modules(HWLOC hwloc>=2)
if(HWLOC_FOUND)
  target_compile_definitions(mpi_support PRIVATE HAVE_HWLOC)
  target_include_directories(mpi_support SYSTEM PRIVATE ${HWLOC_INCLUDE_DIRS})
endif()

add_executable(generate-wrappers generate_wrappers.c declarations.c)
target_link_libraries(generate-wrappers PRIVATE mpi_support)
set_target_properties(generate-wrappers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${kit})

file(GLOB_RECURSE shipped CONFIGURE_DEPENDS ${src}/base/*.h ${src}/net/*.h ${src}/mpi/*.[ch])
list(JOIN prebuilt "|" prebuilt_pattern)
add_custom_command(OUTPUT ${kit}/digest VERBATIM
  DEPENDS assemble.cmake build ../exports.map ${PROJECT_SOURCE_DIR}/include/casper.h ${shipped} mpi_support
    generate-wrappers
  COMMAND ${CMAKE_COMMAND} -DKIT=${kit} -DSOURCE=${PROJECT_SOURCE_DIR} -DSUPPORT=$<TARGET_FILE:mpi_support>
    -DUTHASH=${UTHASH_INCLUDE_DIR} -DPREBUILT=${prebuilt_pattern} -P ${CMAKE_CURRENT_SOURCE_DIR}/assemble.cmake)
add_custom_target(mpi_kit ALL DEPENDS ${kit}/digest)

install(TARGETS generate-wrappers DESTINATION libexec/yonder/mpi-kit)
install(PROGRAMS build DESTINATION libexec/yonder/mpi-kit)
install(FILES ${kit}/digest DESTINATION libexec/yonder/mpi-kit)
install(DIRECTORY ${kit}/files DESTINATION libexec/yonder/mpi-kit)
