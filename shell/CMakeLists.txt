pkg_check_modules(SHELL_DEPENDENCIES REQUIRED IMPORTED_TARGET libedit libutf8proc)

file(GLOB shell_sources CONFIGURE_DEPENDS *.c)
add_executable(freshet ${shell_sources})
set_target_properties(freshet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(freshet PRIVATE freshet_static freshet_server PkgConfig::SHELL_DEPENDENCIES Threads::Threads)
