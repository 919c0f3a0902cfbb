cmake_minimum_required(VERSION 3.25)
project(Yonder VERSION 0.4.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(YONDER_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
option(YONDER_TESTS "Build the tests, which need cmocka" OFF)
option(YONDER_FUZZ "Build the fuzz programs, which need clang; see the preset" OFF)

# A short message passes through many small functions in several files.
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)

add_compile_options(-Wall -Wextra -fno-plt)
add_compile_definitions(_GNU_SOURCE)
if(YONDER_SANITIZE)
  add_compile_options(-fsanitize=${YONDER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${YONDER_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBFABRIC libfabric)
include(cmake/FindEachMPI.cmake)

# The build tree has the layout of an installed one, so bin/yonder finds its parts in both.
add_subdirectory(src)
add_subdirectory(examples)
add_subdirectory(bench)
add_subdirectory(packaging)
if(YONDER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(YONDER_TESTS OR YONDER_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
