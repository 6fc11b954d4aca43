add_library(fuzz_targets OBJECT harness.c statements.c files.c protocol.c database.c slice.c
  arrow_rows.c)
target_link_libraries(fuzz_targets PUBLIC test_support freshet_server)

add_executable(mutation_test mutate.c)
target_link_libraries(mutation_test PRIVATE fuzz_targets)

# scripts/fuzz.sh builds this one.
if(FRESHET_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer libfuzzer.c)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
