# Fuzz programs for libFuzzer, which the preset `fuzz` builds and scripts/fuzz runs. Other builds only know how
# their files would be compiled, for the linter.

set(src ${PROJECT_SOURCE_DIR}/src)

# The mutator and the stand-ins are not what the fuzzer should explore.
function(add_fuzz_objects name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} PRIVATE . ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE yonder_wire)
  target_compile_options(${name} PRIVATE -Wno-unused-parameter $<$<BOOL:${YONDER_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
endfunction()

add_fuzz_objects(fuzz_common common/harness.c common/mutator.c)
add_fuzz_objects(fuzz_stage common/life.c common/stage.c)
set(life_wraps malloc calloc realloc reallocarray aligned_alloc strdup free mmap munmap _exit)

# The folder NAME holds the harness. Calls of each function in WRAP go to its __wrap_ twin.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg STAGED "" "SOURCES;LIBRARIES;WRAP")
  file(GLOB harness CONFIGURE_DEPENDS ${name}/*.c)
  add_fuzz_objects(fuzz_${name} ${harness})
  if(NOT YONDER_FUZZ)
    return()
  endif()
  add_executable(fuzz-${name} ${arg_SOURCES})
  target_link_libraries(fuzz-${name} PRIVATE fuzz_${name} fuzz_common ${arg_LIBRARIES})
  if(arg_STAGED)
    list(APPEND arg_WRAP ${life_wraps})
    target_link_libraries(fuzz-${name} PRIVATE fuzz_stage)
    target_link_options(fuzz-${name} PRIVATE LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/common/life.ld)
  endif()
  list(APPEND arg_WRAP clock_gettime getrandom)
  list(TRANSFORM arg_WRAP PREPEND LINKER:--wrap=)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer ${arg_WRAP})
endfunction()

file(GLOB_RECURSE worker_sources CONFIGURE_DEPENDS ${src}/server/worker/*.c)
list(FILTER worker_sources EXCLUDE REGEX "/(main|accept)\\.c$")
add_fuzzer(worker STAGED SOURCES ${worker_sources} LIBRARIES yonder_listener yonder_wire
  WRAP SHA256 binary_survives_trial handoff_report make_parent_folders mkdirat symlinkat tsearch)
add_fuzzer(client STAGED LIBRARIES yonder_client
  WRAP pthread_join pthread_atfork pthread_cond_broadcast pthread_cond_clockwait thread_start cache_path SHA256)

if(YONDER_FUZZ)
  file(GLOB cci_sources CONFIGURE_DEPENDS ${src}/cci/*.c)
  list(FILTER cci_sources EXCLUDE REGEX "/sockets\\.c$")
  add_library(cci_without_sockets STATIC ${cci_sources})
  target_include_directories(cci_without_sockets PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(cci_without_sockets PUBLIC yonder_net)
endif()
add_fuzzer(cci LIBRARIES cci_without_sockets)

set(cli_sources mpi_elf.c mpi_program.c observe.c options.c output.c remote.c show.c stats.c status.c top_describe.c top_table.c)
list(APPEND cli_sources ssh_bundle.c ssh_login.c ssh_script.c)
list(TRANSFORM cli_sources PREPEND ${src}/cli/)
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
add_fuzzer(files SOURCES ${cli_sources} ${src}/cli/slurm_job.c
  LIBRARIES yonder_client yonder_results cci_without_sockets PkgConfig::LIBELF
  WRAP realpath access pipe2 fork fabric_check clearenv unsetenv putenv setting_text SHA256 cache_path)

add_fuzzer(net LIBRARIES yonder_listener
  WRAP accept4 poll ppoll thread_start install_path handoff_send_caller tcp_connect fabric_has_hardware
    local_connect local_listen_at local_accept local_is_socket)

add_fuzzer(ledger LIBRARIES yonder_listener
  WRAP thread_start handshake_accept_control tls_key_index caller_name stream_close link_create link_start_heartbeats
    link_begin link_end link_flush link_close loop_start loop_stop loop_close_links loop_schedule loop_watch loop_unwatch)

if(LIBFABRIC_FOUND)
  add_fuzzer(carriers LIBRARIES yonder_net
    WRAP local_connect fabric_pin_hold fabric_pin_release fabric_pin_descriptor fabric_pin_key fabric_pin_address)
endif()
