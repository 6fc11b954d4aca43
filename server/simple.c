// The simple query protocol: a script, whose statements commit together.
#include <stdlib.h>
#include <string.h>

#include "session.h"

static void run_script(Session *session, const char *sql, char **copy) {
    bool has_run = false;
    for (size_t offset = 0; !session->wire.fault;) {
        FreshetStatement *statement;
        const char *tail;
        if (freshet_prepare(session->connection, sql + offset, &statement, &tail) != FRESHET_OK) {
            report_engine_error(session, sql, offset);
            return;
        }
        if (!statement) break;
        size_t end = (size_t)(tail - sql);
        bool is_last = tail[strspn(tail, "; \t\r\n")] == '\0';
        if (!is_last) session_begin_group(session);
        // The data of a COPY takes the script's place in the input buffer.
        if (!is_last && !*copy && freshet_statement_kind(statement) == FRESHET_COPY_IN &&
            !(sql = *copy = strdup(sql)))
            session->wire.fault = WIRE_NO_MEMORY;
        Delivery delivery = {.ends_group = is_last, .sql = sql, .offset = offset};
        bool has_failed = !sql || deliver_result(session, statement, &delivery) == DELIVERY_FAILED;
        freshet_finalize(statement);
        if (has_failed || is_last) return;
        has_run = true;
        offset = end;
    }
    if (!has_run) wire_send(&session->wire, 'I', NULL, 0);
}

void handle_query(Session *session, Message *message) {
    const char *sql = message_string(message);
    if (!require_whole(session, message)) return;
    close_unnamed(session);
    char *copy = NULL;
    run_script(session, sql, &copy);
    free(copy);
    session_end_group(session);
    session_ready(session);
}
