# `make install` and `make package`. The pkg-config file and the CMake package find the prefix from
# where they are, so an installed tree can be moved.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The folder of libraries, under the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/Freshet)
file(RELATIVE_PATH pkgconfig_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
list(TRANSFORM DEPENDENCIES_LIBRARIES PREPEND -l OUTPUT_VARIABLE private_libraries)
list(JOIN private_libraries " " private_libraries)
configure_file(cmake/freshet.pc.in freshet.pc @ONLY)
configure_package_config_file(cmake/FreshetConfig.cmake.in FreshetConfig.cmake
  INSTALL_DESTINATION ${package_directory})
write_basic_package_version_file(FreshetConfigVersion.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS freshet freshet_shared)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/libfreshet.a TYPE LIB)
install(FILES ${PROJECT_BINARY_DIR}/freshet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/FreshetConfig.cmake
              ${PROJECT_BINARY_DIR}/FreshetConfigVersion.cmake DESTINATION ${package_directory})
install(FILES shell/freshet.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs/ TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Freshet project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "embeddable SQL database with live materialized views")
set(CPACK_PACKAGE_DESCRIPTION "The shell and server, the libraries, and their headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
