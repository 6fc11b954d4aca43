pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support
  PUBLIC freshet_static PkgConfig::CMOCKA PkgConfig::DEPENDENCIES Threads::Threads m)

# Each NAME_test.c is one program.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

# A folder with its own CMakeLists.txt is a suite that needs more than one file.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
