add_executable(plans_test runner.c)
target_link_libraries(plans_test PRIVATE freshet_static)
target_compile_definitions(plans_test PRIVATE CASES_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
