#include "format/notice.h"

#include <stdio.h>

#include "data/session.h"

void format_notify(Context *context, const char *hint, const char *format, ...) {
    const Session *session = context->session;
    if (!session || !session->calls || !session->calls->notify) return;
    char message[sizeof context->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    message[text_valid_utf8_prefix(text_of(message))] = '\0';
    Error notice;
    (void)error_set(&notice, SQLSTATE_SUCCESS, "%s", message);
    (void)error_hint(&notice, "%s", hint);
    session->calls->notify(context, &notice);
}
