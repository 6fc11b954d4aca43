find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(DEPENDENCIES REQUIRED IMPORTED_TARGET
  libxxhash liblz4 libzstd snappy zlib libbrotlidec libpcre2-8 libutf8proc)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
add_library(engine_objects OBJECT ${engine_sources})
target_include_directories(engine_objects PRIVATE src include)
target_compile_definitions(engine_objects PRIVATE FRESHET_BUILDING)
target_link_libraries(engine_objects PRIVATE PkgConfig::DEPENDENCIES)

add_library(freshet_static STATIC $<TARGET_OBJECTS:engine_objects>)
add_library(freshet_shared SHARED $<TARGET_OBJECTS:engine_objects>)
foreach(library freshet_static freshet_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME freshet)
  target_include_directories(${library} PUBLIC include)
  target_link_libraries(${library} PRIVATE PkgConfig::DEPENDENCIES Threads::Threads m)
endforeach()
set_target_properties(freshet_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
