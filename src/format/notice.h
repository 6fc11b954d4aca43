// format/notice.h: tells the connection of a guess that a reader made, or of rows that it left out.
#pragma once

#include "base/context.h"

// Only on the statement's own thread. The hint may be empty.
void format_notify(Context *context, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);
