add_executable(view_fuzz_test fuzz.c queries.c sequences.c stars.c)
target_link_libraries(view_fuzz_test PRIVATE test_support)
