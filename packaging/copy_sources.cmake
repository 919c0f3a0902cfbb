# Fills the source tarball with the files that git tracks. CPack alone would take whatever lies in the folder.

get_filename_component(source ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
if(EXISTS ${source}/.git)
  execute_process(COMMAND git -c core.quotePath=off ls-files WORKING_DIRECTORY ${source}
    OUTPUT_VARIABLE files OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" files "${files}")
else()
  # An unpacked tarball: everything but build trees and what .gitignore names.
  file(GLOB_RECURSE files RELATIVE ${source} ${source}/*)
  file(GLOB_RECURSE build_trees RELATIVE ${source} ${source}/*/CMakeCache.txt)
  list(TRANSFORM build_trees REPLACE "CMakeCache.txt$" "")
  list(TRANSFORM build_trees REPLACE "[][.+*?^$()|]" "\\\\\\0")
  foreach(pattern "build[^/]*/" "(.*/)?(__pycache__|\\.[a-z]+_cache)/" "mandelbrot\\.png" ${build_trees})
    list(FILTER files EXCLUDE REGEX "^${pattern}")
  endforeach()
endif()

foreach(file ${files})
  get_filename_component(folder ${file} DIRECTORY)
  file(COPY ${source}/${file} DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endforeach()
