find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(python_native MODULE ${native_sources})
target_link_libraries(python_native PRIVATE freshet_static Threads::Threads)
# The engine's symbols stay inside, so that they cannot meet another copy of it in the process.
target_link_options(python_native PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(python_native PROPERTIES
  OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/freshet)
install(TARGETS python_native LIBRARY DESTINATION freshet COMPONENT python EXCLUDE_FROM_ALL)

# With these links, PYTHONPATH=build/python imports the package without installing it.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/freshet)
file(GLOB python_sources CONFIGURE_DEPENDS freshet/*.py)
foreach(source IN LISTS python_sources)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${CMAKE_CURRENT_BINARY_DIR}/freshet/${name} SYMBOLIC)
endforeach()
