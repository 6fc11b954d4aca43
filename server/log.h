// log.h: one line an event, on standard error. Any thread may log.
#pragma once

// Control characters, which a client could put in a name, are written as escapes.
void log_event(const char *format, ...) __attribute__((format(printf, 1, 2)));
