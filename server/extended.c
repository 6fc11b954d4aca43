// The extended query protocol: prepared statements, and the portals that run them.
#include <stdlib.h>
#include <string.h>

#include "session.h"

// The session's list and each of its portals hold it.
typedef struct Prepared {
    struct Prepared *next;
    uint32_t holder_count;
    char *name, *sql;
    FreshetStatement *statement; // NULL for an empty query.
    bool is_lent;                // To a portal. A second one at the same time compiles its own.
    bool is_stale;
    uint32_t *parameter_types, *column_types;
    int parameter_count, column_count;
} Prepared;

typedef enum { PORTAL_READY, PORTAL_SUSPENDED, PORTAL_DONE } PortalState;

typedef struct Portal {
    struct Portal *next;
    Prepared *prepared;
    FreshetStatement *statement;
    PortalState state;
    char *name;
    bool is_binary[]; // For each column. The name follows.
} Portal;

static bool out_of_memory(Session *session) {
    report_error(session, "53200", "out of memory");
    return false;
}

static bool engine_failed(Session *session, const char *sql) {
    report_engine_error(session, sql, 0);
    freshet_fail_transaction(session->connection);
    return false;
}

// ---- The two lists ----

static void release_prepared(Prepared *prepared) {
    if (--prepared->holder_count > 0) return;
    freshet_finalize(prepared->statement);
    free(prepared->name);
    free(prepared->sql);
    free(prepared->parameter_types);
    free(prepared->column_types);
    free(prepared);
}

static Prepared **prepared_link(Session *session, const char *name) {
    Prepared **link = &session->prepared;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
    return link;
}

static void remove_prepared(Prepared **link) {
    Prepared *prepared = *link;
    if (!prepared) return;
    *link = prepared->next;
    release_prepared(prepared);
}

static Prepared *find_prepared(Session *session, const char *name) {
    Prepared *prepared = *prepared_link(session, name);
    if (!prepared) report_error(session, "26000", "prepared statement \"%s\" does not exist", name);
    return prepared;
}

bool deallocate_prepared(void *user, const char *name) {
    Session *session = user;
    for (Prepared *prepared = session->prepared; prepared; prepared = prepared->next) {
        if (!*prepared->name || (name && strcmp(prepared->name, name) != 0)) continue;
        session->has_stale_prepared = prepared->is_stale = true;
        if (name) return true;
    }
    return false;
}

void close_prepared(Session *session, bool only_stale) {
    session->has_stale_prepared = false;
    for (Prepared **link = &session->prepared; *link;) {
        if (only_stale && !(*link)->is_stale)
            link = &(*link)->next;
        else
            remove_prepared(link);
    }
}

static Portal **portal_link(Session *session, const char *name) {
    Portal **link = &session->portals;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
    return link;
}

static void remove_portal(Portal **link) {
    Portal *portal = *link;
    if (!portal) return;
    *link = portal->next;
    if (portal->statement == portal->prepared->statement) {
        freshet_reset(portal->statement);
        portal->prepared->is_lent = false;
    } else {
        freshet_finalize(portal->statement);
    }
    release_prepared(portal->prepared);
    free(portal);
}

void close_portals(Session *session) {
    while (session->portals) remove_portal(&session->portals);
}

void close_unnamed(Session *session) {
    remove_portal(portal_link(session, ""));
    remove_prepared(prepared_link(session, ""));
}

// ---- Parse ----

static bool note_types(Prepared *prepared) {
    const FreshetStatement *statement = prepared->statement;
    free(prepared->parameter_types);
    prepared->parameter_count = freshet_parameter_count(statement);
    prepared->column_count =
        freshet_statement_kind(statement) == FRESHET_QUERY ? freshet_column_count(statement) : 0;
    prepared->parameter_types = calloc((size_t)prepared->parameter_count + 1, sizeof(uint32_t));
    prepared->column_types = calloc((size_t)prepared->column_count + 1, sizeof(uint32_t));
    if (!prepared->parameter_types || !prepared->column_types) return false;
    for (int i = 0; i < prepared->parameter_count; i++)
        prepared->parameter_types[i] = freshet_parameter(statement, i + 1)->type_oid;
    for (int i = 0; i < prepared->column_count; i++)
        prepared->column_types[i] = freshet_column(statement, i)->type_oid;
    return true;
}

static bool compile(Session *session, const Prepared *prepared, FreshetStatement **statement) {
    return freshet_prepare_typed(session->connection, prepared->sql, prepared->parameter_types,
                                 prepared->parameter_count, statement, NULL) == FRESHET_OK ||
           engine_failed(session, prepared->sql);
}

static bool read_prepared(Session *session, Message *message, Prepared *prepared) {
    prepared->name = strdup(message_string(message));
    prepared->sql = strdup(message_string(message));
    prepared->parameter_count = message_uint16(message);
    prepared->parameter_types = calloc((size_t)prepared->parameter_count + 1, sizeof(uint32_t));
    if (!prepared->name || !prepared->sql || !prepared->parameter_types)
        return out_of_memory(session);
    for (int i = 0; i < prepared->parameter_count; i++)
        prepared->parameter_types[i] = (uint32_t)message_int32(message);
    if (!require_whole(session, message)) return false;
    if (!*prepared->name) remove_prepared(prepared_link(session, ""));
    if (*prepared_link(session, prepared->name)) {
        report_error(session, "42P05", "prepared statement \"%s\" already exists", prepared->name);
        return false;
    }
    if (!compile(session, prepared, &prepared->statement)) return false;
    if (freshet_parameter_count(prepared->statement) <= UINT16_MAX)
        return note_types(prepared) || out_of_memory(session);
    report_error(session, "54023", "the protocol allows at most %d parameters", UINT16_MAX);
    return false;
}

bool handle_parse(Session *session, Message *message) {
    Prepared *prepared = calloc(1, sizeof *prepared);
    if (!prepared) return out_of_memory(session);
    prepared->holder_count = 1;
    if (!read_prepared(session, message, prepared)) {
        release_prepared(prepared);
        return false;
    }
    prepared->next = session->prepared;
    session->prepared = prepared;
    wire_send(&session->wire, '1', NULL, 0);
    return true;
}

// ---- Bind ----

// None means text for all, and one means the same for all.
typedef struct {
    const char *codes;
    int count;
} Formats;

static Formats read_formats(Message *message) {
    Formats formats = {.count = message_uint16(message)};
    formats.codes = message_bytes(message, 2 * (size_t)formats.count);
    return formats;
}

static bool is_binary(Formats formats, int index) {
    return formats.count > 0 && formats.codes[formats.count == 1 ? 1 : 2 * index + 1] == 1;
}

static bool check_formats(Session *session, Formats formats, int wanted, const char *what) {
    if (formats.count > 1 && formats.count != wanted) {
        report_error(session, "08P01", "bind message has %d %s formats, but there are %d",
                     formats.count, what, wanted);
        return false;
    }
    for (const char *code = formats.codes; code < formats.codes + 2 * formats.count; code += 2) {
        if (code[0] == 0 && (code[1] == 0 || code[1] == 1)) continue;
        report_error(session, "22023", "unsupported format code");
        return false;
    }
    return true;
}

typedef struct {
    const char *portal, *statement;
    Formats value_formats, result_formats;
    int value_count;
    Message values;
} Binding;

// NULL for NULL.
static const char *read_value(Message *message, size_t *size) {
    int32_t length = message_int32(message);
    *size = length == -1 ? 0 : (uint32_t)length;
    return length == -1 ? NULL : message_bytes(message, *size);
}

static bool read_binding(Session *session, Message *message, Binding *binding) {
    binding->portal = message_string(message);
    binding->statement = message_string(message);
    binding->value_formats = read_formats(message);
    binding->value_count = message_uint16(message);
    binding->values = *message;
    for (int i = 0; i < binding->value_count; i++) read_value(message, &(size_t){0});
    binding->result_formats = read_formats(message);
    return require_whole(session, message);
}

static bool check_binding(Session *session, const Binding *binding, const Prepared *prepared) {
    if (binding->value_count != prepared->parameter_count) {
        report_error(
            session, "08P01",
            "bind message supplies %d parameters, but prepared statement \"%s\" requires %d",
            binding->value_count, prepared->name, prepared->parameter_count);
        return false;
    }
    if (*portal_link(session, binding->portal)) {
        report_error(session, "42P03", "cursor \"%s\" already exists", binding->portal);
        return false;
    }
    return check_formats(session, binding->value_formats, binding->value_count, "parameter") &&
           check_formats(session, binding->result_formats, prepared->column_count, "result");
}

static Portal *open_portal(Session *session, const Binding *binding, Prepared *prepared) {
    size_t name_size = strlen(binding->portal) + 1;
    Portal *portal = calloc(1, sizeof *portal + (size_t)prepared->column_count + name_size);
    if (!portal) {
        out_of_memory(session);
        return NULL;
    }
    portal->statement = prepared->statement;
    if (prepared->is_lent && !compile(session, prepared, &portal->statement)) {
        free(portal);
        return NULL;
    }
    prepared->is_lent = true;
    prepared->holder_count++;
    portal->prepared = prepared;
    portal->name = memcpy(portal->is_binary + prepared->column_count, binding->portal, name_size);
    for (int i = 0; i < prepared->column_count; i++)
        portal->is_binary[i] = is_binary(binding->result_formats, i);
    portal->next = session->portals;
    return session->portals = portal;
}

// The client decodes rows by what it was told when it prepared, perhaps before an ALTER.
static bool check_result(Session *session, const Prepared *prepared, FreshetStatement *statement) {
    if (prepared->column_count == 0) return true;
    if (freshet_revalidate(statement) != FRESHET_OK) return engine_failed(session, prepared->sql);
    if (result_has_types(statement, prepared->column_types, prepared->column_count)) return true;
    report_changed_result(session);
    return false;
}

static bool bind_values(Session *session, Binding *binding, FreshetStatement *statement) {
    for (int i = 0; i < binding->value_count; i++) {
        size_t size;
        const char *value = read_value(&binding->values, &size);
        FreshetResult result = is_binary(binding->value_formats, i)
                                   ? freshet_bind_binary(statement, i + 1, value, size)
                                   : freshet_bind_text(statement, i + 1, value, size);
        if (result != FRESHET_OK) return engine_failed(session, NULL);
    }
    return true;
}

bool handle_bind(Session *session, Message *message) {
    Binding binding;
    if (!read_binding(session, message, &binding)) return false;
    if (!*binding.portal) remove_portal(portal_link(session, ""));
    Prepared *prepared = find_prepared(session, binding.statement);
    Portal *portal = prepared && check_binding(session, &binding, prepared)
                         ? open_portal(session, &binding, prepared)
                         : NULL;
    if (!portal) return false;
    if (!check_result(session, prepared, portal->statement) ||
        !bind_values(session, &binding, portal->statement)) {
        remove_portal(&session->portals);
        return false;
    }
    wire_send(&session->wire, '2', NULL, 0);
    return true;
}

// ---- Describe, Execute and Close ----

// A cursor that SQL declared is a portal too. Its rows are those of a FETCH from it.
static bool describe_cursor(Session *session, const char *name) {
    char *sql = malloc(2 * strlen(name) + sizeof "FETCH \"\"");
    if (!sql) return out_of_memory(session);
    char *end = stpcpy(sql, "FETCH \"");
    for (; *name; *end++ = *name++) {
        if (*name == '"') *end++ = '"';
    }
    memcpy(end, "\"", sizeof "\"");
    FreshetStatement *fetch;
    FreshetResult result = freshet_prepare(session->connection, sql, &fetch, NULL);
    free(sql);
    if (result != FRESHET_OK) return engine_failed(session, NULL);
    describe_rows(session, fetch, NULL);
    freshet_finalize(fetch);
    return true;
}

static bool missing_portal(Session *session, const char *name) {
    report_error(session, "34000", "portal \"%s\" does not exist", name);
    return false;
}

static bool read_subject(Session *session, Message *message, bool *is_portal, const char **name) {
    char kind = message_byte(message);
    *is_portal = kind == 'P';
    *name = message_string(message);
    message->is_malformed |= kind != 'P' && kind != 'S';
    return require_whole(session, message);
}

bool handle_describe(Session *session, Message *message) {
    bool is_portal;
    const char *name;
    if (!read_subject(session, message, &is_portal, &name)) return false;
    if (is_portal) {
        const Portal *portal = *portal_link(session, name);
        if (!portal) return *name ? describe_cursor(session, name) : missing_portal(session, name);
        describe_rows(session, portal->statement, portal->is_binary);
        return true;
    }
    const Prepared *prepared = find_prepared(session, name);
    if (!prepared || !check_result(session, prepared, prepared->statement)) return false;
    wire_begin(&session->wire, 't');
    wire_put_int16(&session->wire, prepared->parameter_count);
    for (int i = 0; i < prepared->parameter_count; i++)
        wire_put_int32(&session->wire, prepared->parameter_types[i]);
    wire_end(&session->wire);
    describe_rows(session, prepared->statement, NULL);
    return true;
}

static bool execute_finished(Session *session, const Portal *portal) {
    if (freshet_statement_kind(portal->statement) != FRESHET_QUERY) {
        report_error(session, "55000", "portal \"%s\" cannot be run", portal->name);
        return false;
    }
    wire_send(&session->wire, 'C', "SELECT 0", sizeof "SELECT 0");
    return true;
}

bool handle_execute(Session *session, Message *message) {
    const char *name = message_string(message);
    int32_t row_limit = message_int32(message);
    if (!require_whole(session, message)) return false;
    Portal *portal = *portal_link(session, name);
    if (!portal) return missing_portal(session, name);
    if (!portal->statement) {
        wire_send(&session->wire, 'I', NULL, 0);
        return true;
    }
    if (portal->state == PORTAL_DONE) return execute_finished(session, portal);
    if (portal->state == PORTAL_SUSPENDED &&
        freshet_transaction_status(session->connection) == FRESHET_IN_FAILED_TRANSACTION) {
        report_error(
            session, "25P02",
            "current transaction is aborted, commands ignored until end of transaction block");
        return false;
    }
    // All up to the Sync is one transaction. A statement that is alone there commits by itself, and
    // so does not hold the writer's turn while its rows are sent.
    if (wire_next_type(&session->wire) != 'S') session_begin_group(session);
    Delivery delivery = {.is_binary = portal->is_binary,
                         .types = portal->prepared->column_types,
                         .type_count = portal->prepared->column_count,
                         .row_limit = row_limit > 0 ? (uint32_t)row_limit : 0,
                         .was_suspended = portal->state == PORTAL_SUSPENDED,
                         .sql = portal->prepared->sql};
    DeliveryOutcome outcome = deliver_result(session, portal->statement, &delivery);
    portal->state = outcome == DELIVERY_SUSPENDED ? PORTAL_SUSPENDED : PORTAL_DONE;
    if (outcome == DELIVERY_FAILED) remove_portal(portal_link(session, portal->name));
    return outcome != DELIVERY_FAILED;
}

bool handle_close(Session *session, Message *message) {
    bool is_portal;
    const char *name;
    if (!read_subject(session, message, &is_portal, &name)) return false;
    if (is_portal)
        remove_portal(portal_link(session, name));
    else
        remove_prepared(prepared_link(session, name));
    wire_send(&session->wire, '3', NULL, 0);
    return true;
}
