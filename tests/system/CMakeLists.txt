# Tests that drive real processes. To run some by hand:
#   YONDER_TEST_BUILD=build /usr/bin/python3 -m pytest tests/system -k PATTERN

file(GLOB guest_sources CONFIGURE_DEPENDS guest/*.c)
find_package(OpenSSL REQUIRED)
add_executable(guest ${guest_sources})
target_include_directories(guest PRIVATE .)
target_link_libraries(guest PRIVATE scenario_runner OpenSSL::SSL ${CMAKE_DL_LIBS})

# The same scenarios in a program that is linked with BoringSSL.
find_file(BORINGSSL_CRYPTO libcrypto.so.0 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/android NO_DEFAULT_PATH)
if(BORINGSSL_CRYPTO)
  get_filename_component(boringssl ${BORINGSSL_CRYPTO} DIRECTORY)
  add_executable(boring_guest guest/guest.c guest/ordinary.c)
  target_include_directories(boring_guest PRIVATE .)
  target_link_options(boring_guest PRIVATE LINKER:--no-as-needed)
  target_link_libraries(boring_guest PRIVATE scenario_runner ${boringssl}/libssl.so.0 ${BORINGSSL_CRYPTO})
endif()

add_subdirectory(cluster)

add_executable(fickle_tests fickle_tests.c)
target_include_directories(fickle_tests PRIVATE ../opencl)
target_link_libraries(fickle_tests PRIVATE opencl_fixture)

add_executable(key_holder key_holder.c)
target_link_libraries(key_holder PRIVATE yonder_net)

foreach(layer boastful_driver failing_launch fickle_driver needy_driver old_landlock pretending_driver
    refusing_driver small_driver troubled_driver)
  add_library(${layer} MODULE ${layer}.c)
  target_include_directories(${layer} PRIVATE ../opencl ../rig ${OpenCL_INCLUDE_DIRS})
endforeach()

# The tests compile these themselves. This gives clang-tidy their flags.
add_library(cci_guests OBJECT EXCLUDE_FROM_ALL cci_faults.c cci_user.c)
target_include_directories(cci_guests PRIVATE ${PROJECT_SOURCE_DIR}/include)

# CTest starts with the highest COST, so that no long test is left to run alone at the end.
if(NOT YONDER_SANITIZE)
  add_test(NAME parity COMMAND
    sh -c [[test -n "$CI" || { echo 'takes minutes; set CI=true'; exit 77; }; exec "$@"]] sh
    ${PROJECT_SOURCE_DIR}/scripts/parity --quick --yonder $<TARGET_FILE:yonder>)
  set_tests_properties(parity PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)
  foreach(driver rusticl neo)
    add_pytest(system.${driver} test_gpu_drivers.py -k on_${driver})
    set_tests_properties(system.${driver} PROPERTIES COST 90)
  endforeach()
endif()

# The set-ups of test_opencl_programs.py.
set(setups pocl)
if(NOT YONDER_SANITIZE STREQUAL thread)
  list(APPEND setups long_links)
endif()
if(NOT YONDER_SANITIZE)
  list(APPEND setups discrete oclgrind unified_copies private plain_data no_shortcuts further_driver)
  if(LIBFABRIC_FOUND)
    list(APPEND setups fabric)
  endif()
endif()
foreach(setup ${setups})
  set(chosen on_${setup})
  if(YONDER_SANITIZE STREQUAL thread)
    string(APPEND chosen " and (random or test_buffers or test_events or test_queues or test_threads)")
  endif()
  add_pytest(system.opencl.${setup} test_opencl_programs.py -k "${chosen}")
  # Side by side, they would all compile the same kernels before the first had cached them.
  if(NOT setup STREQUAL pocl)
    set_tests_properties(system.opencl.${setup} PROPERTIES DEPENDS system.opencl.pocl)
  endif()
  set_tests_properties(system.opencl.${setup} PROPERTIES COST 20)
endforeach()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(REMOVE_ITEM files test_gpu_drivers.py test_opencl_programs.py)
if(YONDER_SANITIZE)
  # Programs that were built without a sanitizer cannot load a library that was built with one.
  list(REMOVE_ITEM files test_two_hosts.py)
  # These spend their time in waiting, measuring or other programs, and CI has 30 minutes.
  list(FILTER files EXCLUDE REGEX
    "^test_(bench|cci_programs|check_layers|collectives|demo|doctor|scale|sleep|slurm|ssh.*)\\.py$")
  # Others that do run cover the same code.
  list(FILTER files EXCLUDE REGEX "^test_(allocation|dopencl|limits|maps|resume|returning|round_trips|top)\\.py$")
endif()
if(YONDER_SANITIZE)
  list(REMOVE_ITEM files test_pointers.py)
  set(chosen "(test_the_extension and cpu) or (usm_stored and two_cpus)")
  if(NOT YONDER_SANITIZE STREQUAL thread)
    string(APPEND chosen " or (random and cpu_and_gpu) or two_far_cpus or far_gpu or left_to or clash or bulk or lost_node")
    string(APPEND chosen " or parked or outlives_its_workers")
  endif()
  add_pytest(system.pointers test_pointers.py -k "${chosen}")
endif()
if(YONDER_SANITIZE STREQUAL thread)
  # It is several times slower, so it gets the tests in which most threads meet.
  list(FILTER files INCLUDE REGEX
    "^test_(blocking|chaos|cluster|const_casts|manners|sharing|streams|transports)\\.py$")
endif()
foreach(file ${files})
  string(REGEX REPLACE "^test_|\\.py$" "" name ${file})
  add_pytest(system.${name} ${file})
  if(name MATCHES "^(cci_programs|chaos|cluster|drain|faults|includes|leases|package|pointers|random_faults|recover|resume|scale|sleep|slurm|ssh.*)$")
    set_tests_properties(system.${name} PROPERTIES COST 30)
  endif()
endforeach()
