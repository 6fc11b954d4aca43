// format/files/glob.h: the files that a pattern names, through the context's file system.
#pragma once

#include "base/list.h"

// Appends the matches in sorted order, or fails with 58P01 if there are none. A path that exists is
// taken as it is, and a directory stands for the files under it. `**` matches any folders. Names
// that start with a dot, and in a directory those like _SUCCESS, are passed over.
Status glob_expand(Arena *arena, const char *pattern, NameList *paths);
