# Tests of the built program and of the installed tree, as shell scripts. Each gets a launcher
# that is named like a test program.
set(scripts shell)
if(NOT FRESHET_SANITIZE)
  list(APPEND scripts install) # A sanitized library links only into sanitized programs.
endif()
foreach(name IN LISTS scripts)
  file(GENERATE OUTPUT ${name}_test CONTENT
    "#!/bin/sh\nexec bash '${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh' '${PROJECT_BINARY_DIR}'\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endforeach()
