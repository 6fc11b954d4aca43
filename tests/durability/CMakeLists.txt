foreach(name fault_test damage_test kill_test concurrency_test bounds_test format_test)
  add_executable(${name} ${name}.c site.c workload.c)
  target_link_libraries(${name} PRIVATE test_support)
endforeach()
