add_executable(slt main.c records.c rows.c runner.c)
target_link_libraries(slt PRIVATE freshet_static m)
set_target_properties(slt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
