pkg_check_modules(SERVER_DEPENDENCIES REQUIRED IMPORTED_TARGET libuv openssl libutf8proc)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(freshet_server STATIC ${sources})
target_include_directories(freshet_server PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(freshet_server
  PUBLIC freshet_static PkgConfig::SERVER_DEPENDENCIES Threads::Threads)
