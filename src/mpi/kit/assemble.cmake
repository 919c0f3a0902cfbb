# Copies into KIT what building for an MPI takes, and writes a digest of it all, which names the results in
# users' caches.

file(REMOVE_RECURSE ${KIT}/files)
file(GLOB_RECURSE files RELATIVE ${SOURCE}/src ${SOURCE}/src/base/*.h ${SOURCE}/src/net/*.h ${SOURCE}/src/mpi/*.[ch])
list(FILTER files EXCLUDE REGEX "^mpi/(casper\\.c|kit/.*\\.c|kit/declarations\\.h|${PREBUILT})$")
foreach(file ${files})
  get_filename_component(folder ${file} DIRECTORY)
  file(COPY ${SOURCE}/src/${file} DESTINATION ${KIT}/files/${folder})
endforeach()
file(COPY ${SOURCE}/src/mpi/casper.c ${SOURCE}/src/mpi/exports.map ${SOURCE}/include/casper.h ${SUPPORT}
  ${UTHASH}/uthash.h ${UTHASH}/utlist.h DESTINATION ${KIT}/files)
file(COPY_FILE ${SOURCE}/src/mpi/kit/build ${KIT}/build)

set(digests "")
file(GLOB_RECURSE files ${KIT}/files/*)
foreach(file ${files} ${KIT}/build ${KIT}/generate-wrappers)
  file(SHA256 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest ${digests})
file(WRITE ${KIT}/digest "${digest}\n")
