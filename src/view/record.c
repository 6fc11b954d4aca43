#include "view/record.h"

#include "data/session.h"
#include "data/text_form.h"

enum { RECORD_VERSION = 1, FLAG_DEFERRED = 1, FLAG_HOLDS_OPEN_MATCHES = 2, FLAG_HAS_CLOCK = 4 };
enum { DEFAULT_TICK_MICROSECONDS = 1000000 };

static Status refuse_value(Arena *arena, const ViewOption *option, const char *expected) {
    error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE,
              "invalid value for option \"%s\": \"%s\"", option->name,
              option->value ? option->value : "");
    return error_hint(arena_error(arena), "It takes %s.", expected);
}

static Status read_choice(Arena *arena, const ViewOption *option, const char *off, const char *on,
                          bool *is_on) {
    Text value = text_of(option->value ? option->value : "");
    *is_on = text_equal_ignoring_case(value, on);
    if (*is_on || text_equal_ignoring_case(value, off)) return STATUS_OK;
    const char *expected = arena_format(arena, "%s or %s", off, on);
    TRY(ALLOCATED(expected));
    return refuse_value(arena, option, expected);
}

static bool parse_option(Arena *arena, const ViewOption *option, TypeKind kind, void *data) {
    return option->value &&
           text_form_parse(arena, type_of(kind), text_of(option->value), data) == STATUS_OK;
}

static Status read_tick(Arena *arena, const ViewOption *option, int64_t *microseconds) {
    Interval tick;
    if (!parse_option(arena, option, TYPE_INTERVAL, &tick) || interval_span(tick) <= 0 ||
        interval_span(tick) > INT64_MAX) {
        return refuse_value(arena, option, "a positive interval, such as '1 second'");
    }
    *microseconds = (int64_t)interval_span(tick);
    return STATUS_OK;
}

static Status read_option(Arena *arena, const ViewOption *option, ViewRecord *record) {
    if (name_equal(option->name, "refresh"))
        return read_choice(arena, option, "immediate", "deferred", &record->is_deferred);
    if (name_equal(option->name, "matches"))
        return read_choice(arena, option, "current", "settled", &record->holds_open_matches);
    if (name_equal(option->name, "tick"))
        return read_tick(arena, option, &record->tick_microseconds);
    if (name_equal(option->name, "retain")) {
        bool is_valid = parse_option(arena, option, TYPE_BIGINT, &record->retained_commits) &&
                        record->retained_commits >= 0;
        return is_valid ? STATUS_OK : refuse_value(arena, option, "a number of commits");
    }
    error_set(arena_error(arena), SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized parameter \"%s\"",
              option->name);
    return error_hint(arena_error(arena),
                      "A materialized view takes refresh, retain, tick and matches.");
}

Status record_start(Arena *arena, const ViewRequest *request, ViewRecord *record) {
    const Session *session = arena->context->session;
    *record =
        (ViewRecord){.tick_microseconds = DEFAULT_TICK_MICROSECONDS,
                     .time_zone = session->time_zone ? time_zone_name(session->time_zone) : "",
                     .creation_time = session->transaction_time};
    LIST_EACH (option, request->options) TRY(read_option(arena, option, record));
    return STATUS_OK;
}

static void encode_numbers(Buffer *buffer, NumberList numbers) {
    buffer_append_varint(buffer, numbers.count);
    LIST_EACH (number, numbers) buffer_append_varint(buffer, *number);
}

Status record_encode(Arena *arena, const ViewRecord *record, Text *bytes) {
    Buffer buffer = {.context = arena->context};
    buffer_append_varint(&buffer, RECORD_VERSION);
    buffer_append_varint(&buffer, (record->is_deferred ? FLAG_DEFERRED : 0U) |
                                      (record->holds_open_matches ? FLAG_HOLDS_OPEN_MATCHES : 0U) |
                                      (record->has_clock ? FLAG_HAS_CLOCK : 0U));
    buffer_append_varint(&buffer, (uint64_t)record->retained_commits);
    buffer_append_varint(&buffer, (uint64_t)record->tick_microseconds);
    buffer_append_counted(&buffer, text_of(record->time_zone));
    buffer_append_varint(&buffer, (uint64_t)record->creation_time);
    encode_numbers(&buffer, record->choices);
    buffer_append_varint(&buffer, record->fingerprint);
    encode_numbers(&buffer, record->states);
    encode_numbers(&buffer, record->sources);
    buffer_append_varint(&buffer, record->schema_stamp);
    return buffer_finish(&buffer, arena, bytes);
}

static Status decode_numbers(Arena *arena, Reader *reader, NumberList *numbers) {
    for (uint64_t left = reader_varint(reader); left > 0 && !reader->has_failed; left--) {
        TRY(LIST_APPEND(arena, numbers, (uint32_t)reader_varint(reader)));
    }
    return STATUS_OK;
}

Status record_decode(Arena *arena, const Relation *view, ViewRecord *record) {
    Reader reader = reader_of(view->maintenance);
    uint64_t version = reader_varint(&reader), flags = reader_varint(&reader);
    *record = (ViewRecord){.is_deferred = flags & FLAG_DEFERRED,
                           .holds_open_matches = flags & FLAG_HOLDS_OPEN_MATCHES,
                           .has_clock = flags & FLAG_HAS_CLOCK};
    record->retained_commits = (int64_t)reader_varint(&reader);
    record->tick_microseconds = (int64_t)reader_varint(&reader);
    Text zone = reader_counted(&reader);
    TRY(ALLOCATED(record->time_zone = arena_copy_text(arena, zone.data, zone.size)));
    record->creation_time = (int64_t)reader_varint(&reader);
    TRY(decode_numbers(arena, &reader, &record->choices));
    record->fingerprint = reader_varint(&reader);
    TRY(decode_numbers(arena, &reader, &record->states));
    TRY(decode_numbers(arena, &reader, &record->sources));
    record->schema_stamp = reader_varint(&reader);
    if (version == RECORD_VERSION && !reader.has_failed) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                     "the catalog's record of materialized view \"%s\" cannot be read", view->name);
}

static bool are_stored(const Catalog *catalog, NumberList ids, bool are_states) {
    LIST_EACH (id, ids) {
        const Relation *relation = catalog_relation(catalog, *id);
        if (!relation || !relation->table || (relation->kind == RELATION_VIEW_STATE) != are_states)
            return false;
    }
    return true;
}

Status view_check_record(Arena *arena, const Catalog *catalog, const Relation *view) {
    ViewRecord record;
    TRY(record_decode(arena, view, &record));
    if (are_stored(catalog, record.states, true) && are_stored(catalog, record.sources, false) &&
        record.states.count >= record.has_clock)
        return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                     "materialized view \"%s\" depends on a table that is missing", view->name);
}
