# One suite for libcci, run over each transport with each kind of progress.

file(GLOB topics CONFIGURE_DEPENDS test_*.c)
add_executable(cci_suite runner.c fixture.c peer.c relay.c ${topics})
target_link_libraries(cci_suite PRIVATE cci PkgConfig::CMOCKA Threads::Threads ${CMAKE_DL_LIBS})

set(transports sock tcp sm)
if(LIBFABRIC_FOUND)
  list(APPEND transports verbs)
endif()
foreach(transport ${transports})
  foreach(progress thread caller)
    add_test(NAME cci.${transport}.${progress} COMMAND cci_suite ${transport} ${progress})
    set_tests_properties(cci.${transport}.${progress} PROPERTIES TIMEOUT 600)
  endforeach()
endforeach()
