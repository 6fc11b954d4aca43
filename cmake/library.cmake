find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(engine_modules libxxhash liblz4 libzstd snappy zlib libbrotlidec libpcre2-8 libutf8proc)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET ${engine_modules})

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
add_library(engine_objects OBJECT ${engine_sources})
target_include_directories(engine_objects PRIVATE src include)
target_link_libraries(engine_objects PRIVATE PkgConfig::DEPENDENCIES)

add_library(freshet_static STATIC $<TARGET_OBJECTS:engine_objects>)
add_library(freshet_shared SHARED $<TARGET_OBJECTS:engine_objects>)
foreach(library freshet_static freshet_shared)
  target_include_directories(${library} PUBLIC include)
  target_link_libraries(${library} PRIVATE PkgConfig::DEPENDENCIES Threads::Threads m)
endforeach()
set_target_properties(freshet_static PROPERTIES OUTPUT_NAME freshet_internal)
set_target_properties(freshet_shared PROPERTIES
  OUTPUT_NAME freshet VERSION ${PROJECT_VERSION} SOVERSION 0)

# The static library that users link is one object, in which all but freshet_ names are local.
add_custom_command(OUTPUT libfreshet.a DEPENDS freshet_static VERBATIM
  COMMAND ${CMAKE_LINKER} -r -o freshet.o --whole-archive $<TARGET_FILE:freshet_static>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden freshet.o
  COMMAND ${CMAKE_COMMAND} -E rm -f libfreshet.a
  COMMAND ${CMAKE_AR} rcs libfreshet.a freshet.o)
add_custom_target(freshet_archive ALL DEPENDS libfreshet.a)
