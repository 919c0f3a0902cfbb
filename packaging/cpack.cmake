# CPack reads this before it makes each package.

if(NOT CPACK_INSTALL_CMAKE_PROJECTS)
  set(CPACK_INSTALL_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/copy_sources.cmake)
elseif(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION net)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Yonder lets an unchanged OpenCL program use the devices of other machines as
if they were local. It also keeps MPI communication going while ranks compute,
and offers the CCI interface for messages and remote memory access.

This package registers the OpenCL platform, and has a systemd service, off by
default, that shares this machine's devices.")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "openssh-client, pocl-opencl-icd | opencl-icd")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm shlibs triggers)
  list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/debian/)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
  set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  set(CPACK_PRE_BUILD_SCRIPTS
    ${CMAKE_CURRENT_LIST_DIR}/debian/add_files.cmake ${CMAKE_CURRENT_LIST_DIR}/debian/dependencies.cmake)
endif()
