# Works out the dependencies from the staged binaries. CPack's own search would make both MPIs required; here,
# what only the files of an MPI family need is suggested.

set(root ${CPACK_TEMPORARY_DIRECTORY})
set(required "")
set(for_mpi "")
file(GLOB_RECURSE files RELATIVE ${root} ${root}/usr/*)
foreach(file ${files})
  file(READ ${root}/${file} magic LIMIT 4 HEX)
  if(IS_SYMLINK ${root}/${file} OR NOT magic STREQUAL "7f454c46")
    continue()
  elseif(file MATCHES "mpich|openmpi")
    list(APPEND for_mpi ${root}/${file})
  else()
    list(APPEND required ${root}/${file})
  endif()
endforeach()

# dpkg-shlibdeps wants a source package around it, and knows a package's own libraries by the folder DEBIAN.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
file(MAKE_DIRECTORY ${root}/DEBIAN)
execute_process(COMMAND dpkg-shlibdeps -O --warnings=0 -dDepends ${required} -dSuggests ${for_mpi}
  WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${root}/DEBIAN)

string(REGEX MATCH "shlibs:Depends=([^\n]+)" line "${found}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ${CMAKE_MATCH_1}")
# libfabric and hwloc are loaded on demand, so no binary names them.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libfabric1, libhwloc15")
if(found MATCHES "shlibs:Suggests=([^\n]+)")
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", ${CMAKE_MATCH_1}")
endif()
