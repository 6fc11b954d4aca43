// What each setting is called, what it accepts, and its default.
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "api/session/settings.h"
#include "base/thread_pool.h"
#include "data/session.h"
#include "data/text_form.h"
#include "freshet.h"

#ifdef NDEBUG
#define ON_IN_TEST_BUILDS "off"
#else
#define ON_IN_TEST_BUILDS "on"
#endif

typedef struct Definition Definition;
typedef Status SettingParser(const Definition *definition, SettingValue *value);

struct Definition {
    const char *name;
    SettingParser *parse; // NULL for a setting that is fixed.
    const char *initial;  // NULL for one that depends on the machine.
    const char *description;
    int64_t minimum, maximum;
    const char *const *choices; // Ends with NULL.
};

static Status refuse(SettingValue *value) {
    return error_set(arena_error(&value->arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                     "invalid value for parameter \"%s\": \"%s\"", value->name, value->text);
}

static Status parse_text(const Definition *definition, SettingValue *value) { return STATUS_OK; }

static Status parse_boolean(const Definition *definition, SettingValue *value) {
    uint8_t is_on;
    if (text_form_parse(&value->arena, type_of(TYPE_BOOLEAN), text_of(value->text), &is_on) !=
        STATUS_OK)
        return error_set(arena_error(&value->arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                         "parameter \"%s\" requires a Boolean value", value->name);
    value->number = is_on;
    value->text = is_on ? "on" : "off";
    return STATUS_OK;
}

// With one machine, every level of waiting but "off" means the same.
static Status parse_commit_mode(const Definition *definition, SettingValue *value) {
    if (strcasecmp(value->text, "local") == 0 || strcasecmp(value->text, "remote_write") == 0 ||
        strcasecmp(value->text, "remote_apply") == 0)
        value->text = "on";
    return parse_boolean(definition, value);
}

// For a setting of PostgreSQL's that clients send, of which Freshet has the one behavior.
static Status require_initial(const Definition *definition, SettingValue *value) {
    if (strcasecmp(value->text, definition->initial) != 0)
        return error_set(arena_error(&value->arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "parameter \"%s\" can only be \"%s\"", value->name, definition->initial);
    value->text = definition->initial;
    return STATUS_OK;
}

static Status parse_always_on(const Definition *definition, SettingValue *value) {
    TRY(parse_boolean(definition, value));
    return require_initial(definition, value);
}

// Encoding names match whatever their case and punctuation. SQL_ASCII asks for no conversion.
static Status parse_encoding(const Definition *definition, SettingValue *value) {
    char letters[16] = {0};
    size_t count = 0;
    for (const char *next = value->text; *next && count < sizeof letters - 1; next++) {
        if (ascii_is_letter(*next) || ascii_is_digit(*next)) letters[count++] = ascii_lower(*next);
    }
    if (name_equal(letters, "sqlascii")) {
        value->text = "SQL_ASCII";
        return STATUS_OK;
    }
    if (name_equal(letters, "utf8") || name_equal(letters, "unicode")) value->text = "UTF8";
    return require_initial(definition, value);
}

static Status parse_date_style(const Definition *definition, SettingValue *value) {
    for (const char *next = value->text; *next; next += *next == ',') {
        Text word = {next, strcspn(next, ",")};
        next += word.size;
        word = text_trim(word);
        if (!text_equal_ignoring_case(word, "iso") && !text_equal_ignoring_case(word, "mdy") &&
            !text_equal_ignoring_case(word, "us"))
            return require_initial(definition, value);
    }
    value->text = definition->initial;
    return STATUS_OK;
}

static Status parse_choice(const Definition *definition, SettingValue *value) {
    Buffer known = {.context = value->arena.context};
    for (const char *const *choice = definition->choices; *choice; choice++) {
        if (strcasecmp(*choice, value->text) == 0) {
            value->number = choice - definition->choices;
            value->text = *choice;
            buffer_release(&known);
            return STATUS_OK;
        }
        buffer_format(&known, "%s%s", known.size ? ", " : "", *choice);
    }
    refuse(value);
    error_hint(arena_error(&value->arena), "Available values: %s.", buffer_terminated(&known));
    buffer_release(&known);
    return STATUS_FAILED;
}

static Status parse_isolation(const Definition *definition, SettingValue *value) {
    if (strcasecmp(value->text, "read uncommitted") == 0) value->text = "read committed";
    return parse_choice(definition, value);
}

static Status parse_message_level(const Definition *definition, SettingValue *value) {
    if (strncasecmp(value->text, "debug", 5) == 0 || strcasecmp(value->text, "log") == 0 ||
        strcasecmp(value->text, "info") == 0)
        value->text = "notice";
    return parse_choice(definition, value);
}

static Status parse_cpu_level(const Definition *definition, SettingValue *value) {
    TRY(parse_choice(definition, value));
    value->number = MIN(value->number, (int64_t)cpu_detect_level());
    value->text = definition->choices[value->number];
    return STATUS_OK;
}

typedef struct {
    const char *name;
    int64_t size;
} Unit;

// Each list is in falling order, and ends with the unit of a bare number.
static const Unit no_units[] = {{"", 1}};
static const Unit time_units[] = {{"d", 86400000000}, {"h", 3600000000}, {"min", 60000000},
                                  {"s", 1000000},     {"ms", 1000},      {"us", 1},
                                  {"", 1000}};
static const Unit size_units[] = {{"TB", INT64_C(1) << 40}, {"GB", 1 << 30}, {"MB", 1 << 20},
                                  {"kB", 1 << 10},          {"B", 1},        {"", 1 << 10}};

static SizeText format_quantity(int64_t number, const Unit *unit) {
    while (*unit->name && (number == 0 || number % unit->size != 0)) unit++;
    SizeText result;
    snprintf(result.text, sizeof result.text, "%lld%s", (long long)(number / unit->size),
             unit->name);
    return result;
}

SizeText setting_format_size(int64_t bytes) { return format_quantity(bytes, size_units); }

static Status parse_quantity(const Definition *definition, SettingValue *value, const Unit *units) {
    Text digits = {value->text, strspn(value->text, " +-.0123456789")};
    Text suffix = text_trim(text_of(value->text + digits.size));
    const Unit *unit = units;
    while (*unit->name && !(strlen(unit->name) == suffix.size &&
                            strncasecmp(unit->name, suffix.data, suffix.size) == 0))
        unit++;
    double number;
    if ((!*unit->name && suffix.size > 0) ||
        text_form_parse(&value->arena, type_of(TYPE_DOUBLE), digits, &number) != STATUS_OK)
        return refuse(value);
    number = rint(number * (double)unit->size);
    if (number < (double)definition->minimum || number > (double)definition->maximum)
        return error_set(arena_error(&value->arena), SQLSTATE_INVALID_PARAMETER_VALUE,
                         "%s is outside the valid range for parameter \"%s\" (%s .. %s)",
                         value->text, value->name, format_quantity(definition->minimum, units).text,
                         format_quantity(definition->maximum, units).text);
    value->number = (int64_t)number;
    return ALLOCATED(value->text = arena_format(&value->arena, "%s",
                                                format_quantity(value->number, units).text));
}

static Status parse_integer(const Definition *definition, SettingValue *value) {
    return parse_quantity(definition, value, no_units);
}
static Status parse_time(const Definition *definition, SettingValue *value) {
    return parse_quantity(definition, value, time_units);
}
static Status parse_size(const Definition *definition, SettingValue *value) {
    return parse_quantity(definition, value, size_units);
}

static Status parse_time_zone(const Definition *definition, SettingValue *value) {
    if (strcasecmp(value->text, "UTC") == 0) {
        value->text = "UTC";
        return STATUS_OK;
    }
    TRY(time_zone_load(&value->arena, value->text, &value->time_zone));
    value->text = time_zone_name(value->time_zone);
    return STATUS_OK;
}

// Reads one name of a list, in place. Returns what follows it, or NULL if a quote is left open.
static char *read_name(char *next, char **end) {
    if (*next != '"') {
        for (; *next && *next != ',' && !ascii_is_space(*next); next++)
            *(*end)++ = ascii_lower(*next);
        return next;
    }
    for (next++; *next; *(*end)++ = *next++) {
        if (*next == '"' && *++next != '"') return next;
    }
    return NULL;
}

static Status parse_search_path(const Definition *definition, SettingValue *value) {
    char *next = arena_copy_text(&value->arena, value->text, strlen(value->text));
    TRY(ALLOCATED(next));
    for (next += strspn(next, " "); *next; next += strspn(next, " ")) {
        char *name = next, *end = next;
        next = read_name(next, &end);
        if (next) next += strspn(next, " ");
        if (!next || (*next && *next != ',')) return refuse(value);
        next += *next == ',';
        *end = '\0';
        if (*name && !name_equal(name, "$user"))
            TRY(LIST_APPEND(&value->arena, &value->names, name));
    }
    return STATUS_OK;
}

static const char *const isolations[] = {"read committed", "repeatable read", "serializable", NULL};
static const char *const message_levels[] = {"notice", "warning", "error", NULL};
static const char *const cpu_levels[] = {"portable", "avx2", "avx512", NULL};

const char *isolation_name(Isolation isolation) { return isolations[isolation]; }

#define LONGEST_TIME (INT64_C(1000) * INT32_MAX)
#define NO_EFFECT "Accepted for PostgreSQL's clients, with no effect."

static const Definition definitions[SETTING_FIRST_FEATURE] = {
    [SETTING_APPLICATION_NAME] = {"application_name", parse_text, "", "Names the client."},
    [SETTING_BYTEA_OUTPUT] = {"bytea_output", require_initial, "hex", "The text form of bytea."},
    [SETTING_CHECK_FUNCTION_BODIES] = {"check_function_bodies", parse_boolean, "on", NO_EFFECT},
    [SETTING_CLIENT_ENCODING] = {"client_encoding", parse_encoding, "UTF8",
                                 "The encoding of the client's text."},
    [SETTING_CLIENT_MIN_MESSAGES] = {"client_min_messages", parse_message_level, "notice",
                                     "The least severe message to send.",
                                     .choices = message_levels},
    [SETTING_COST_SEED] = {"optimizer_seed", parse_integer, "0",
                           "If not zero, perturbs the optimizer's costs, to test other plans.", 0,
                           INT64_C(1) << 53},
    [SETTING_CPU_LEVEL] = {"cpu_level", parse_cpu_level, "avx512",
                           "The widest vector instructions to use.", .choices = cpu_levels},
    [SETTING_DATE_STYLE] = {"DateStyle", parse_date_style, "ISO, MDY", "The text form of dates."},
    [SETTING_DEFAULT_ACCESS_METHOD] = {"default_table_access_method", require_initial, "heap",
                                       NO_EFFECT},
    [SETTING_DEFAULT_ISOLATION] = {"default_transaction_isolation", parse_isolation,
                                   "read committed", "The isolation level of new transactions.",
                                   .choices = isolations},
    [SETTING_DEFAULT_READ_ONLY] = {"default_transaction_read_only", parse_boolean, "off",
                                   "Whether new transactions are read-only."},
    [SETTING_DISABLED_RULE] = {"disable_rule", parse_text, "",
                               "A rewrite rule for the optimizer to skip."},
    [SETTING_EXTRA_FLOAT_DIGITS] = {"extra_float_digits", parse_integer, "1",
                                    "Floats always print the fewest digits that read back exactly.",
                                    1, 3},
    [SETTING_IDLE_IN_TRANSACTION_TIMEOUT] = {"idle_in_transaction_session_timeout", parse_time, "0",
                                             "How long the server lets a transaction sit idle.", 0,
                                             LONGEST_TIME},
    [SETTING_IN_HOT_STANDBY] = {"in_hot_standby", NULL, "off", "There are no replicas."},
    [SETTING_INTEGER_DATETIMES] = {"integer_datetimes", NULL, "on",
                                   "Times are whole microseconds."},
    [SETTING_INTERVAL_STYLE] = {"IntervalStyle", require_initial, "postgres",
                                "The text form of intervals."},
    [SETTING_IS_SUPERUSER] = {"is_superuser", NULL, "on", "There are no privileges to lack."},
    [SETTING_JIT] = {"jit", parse_boolean, "off", NO_EFFECT},
    [SETTING_LOCK_TIMEOUT] = {"lock_timeout", parse_time, "5s",
                              "How long a writer waits for its turn. Zero is for ever.", 0,
                              LONGEST_TIME},
    [SETTING_MAX_IDENTIFIER_LENGTH] = {"max_identifier_length", NULL, "63",
                                       "The longest name, in bytes."},
    [SETTING_MAX_INDEX_KEYS] = {"max_index_keys", NULL, "32", "The most keys that an index has."},
    [SETTING_MEMORY_LIMIT] = {"memory_limit", parse_size, NULL,
                              "The most memory that the whole database uses.", 1 << 20,
                              INT64_C(1) << 50},
    [SETTING_PLAN_CACHE] = {"enable_plan_cache", parse_boolean, "on",
                            "Lets one-row writes that differ only in literals share a plan."},
    [SETTING_ROW_SECURITY] = {"row_security", parse_boolean, "on", NO_EFFECT},
    [SETTING_SEARCH_PATH] = {"search_path", parse_search_path, "\"$user\", public",
                             "The schemas in which names are looked up."},
    [SETTING_SEGMENTS] = {"segments", parse_integer, "1",
                          "How many shared-nothing segments to plan for.", 1, MAX_THREADS},
    [SETTING_SERVER_ENCODING] = {"server_encoding", NULL, "UTF8", "The encoding of stored text."},
    [SETTING_SERVER_VERSION] = {"server_version", NULL, "18.0 (Freshet " FRESHET_VERSION ")",
                                "The PostgreSQL version whose SQL this is, and Freshet's own."},
    [SETTING_SERVER_VERSION_NUMBER] = {"server_version_num", NULL, "180000",
                                       "That PostgreSQL version as a number."},
    [SETTING_SESSION_AUTHORIZATION] = {"session_authorization", parse_text, "freshet",
                                       "The user's name, which grants nothing."},
    [SETTING_STANDARD_CONFORMING_STRINGS] = {"standard_conforming_strings", parse_always_on, "on",
                                             "A backslash in a plain string is literal."},
    [SETTING_STATEMENT_TIMEOUT] = {"statement_timeout", parse_time, "0",
                                   "How long a statement may run. Zero is for ever.", 0,
                                   LONGEST_TIME},
    [SETTING_SUBSCRIPTION_BUFFER] = {"subscription_buffer", parse_integer, "100000",
                                     "How many changes a subscriber may fall behind.", 16,
                                     INT32_MAX},
    [SETTING_SYNCHRONOUS_COMMIT] = {"synchronous_commit", parse_commit_mode, "on",
                                    "Whether a commit waits until it is on disk."},
    [SETTING_THREADS] = {"threads", parse_integer, NULL, "How many threads a statement may use.", 1,
                         MAX_THREADS},
    [SETTING_TIME_ZONE] = {"TimeZone", parse_time_zone, "UTC",
                           "The zone in which timestamptz is read and shown."},
    [SETTING_TRANSACTION_ISOLATION] = {"transaction_isolation", parse_isolation, "read committed",
                                       "This transaction's isolation level.",
                                       .choices = isolations},
    [SETTING_TRANSACTION_READ_ONLY] = {"transaction_read_only", parse_boolean, "off",
                                       "Whether this transaction is read-only."},
    [SETTING_VALIDATE_PLANS] = {"validate_plans", parse_boolean, ON_IN_TEST_BUILDS,
                                "Checks each plan's properties before it runs."},
};

static const Definition feature_definition = {NULL, parse_boolean, "on",
                                              "Lets the optimizer use this technique."};
static const Definition custom_definition = {NULL, parse_text, "", ""};

static const Definition *definition_of(SettingId id) {
    if (id == SETTING_CUSTOM) return &custom_definition;
    return id < SETTING_FIRST_FEATURE ? &definitions[id] : &feature_definition;
}

const char *setting_description(SettingId id) { return definition_of(id)->description; }
bool setting_is_fixed(SettingId id) { return !definition_of(id)->parse; }
bool setting_is_choice(SettingId id) { return definition_of(id)->choices != NULL; }

typedef struct {
    char text[64];
} FeatureSetting;

static const char *name_of(SettingId id, FeatureSetting *room) {
    if (id < SETTING_FIRST_FEATURE) return definitions[id].name;
    snprintf(room->text, sizeof room->text, "enable_%s",
             feature_name((Feature)(id - SETTING_FIRST_FEATURE)));
    return room->text;
}

Status setting_find(Error *error, const char *name, SettingId *id) {
    FeatureSetting features[SETTING_COUNT];
    for (*id = 0; *id < SETTING_COUNT; (*id)++) {
        if (strcasecmp(name_of(*id, &features[*id]), name) == 0) return STATUS_OK;
    }
    if (strchr(name, '.')) return STATUS_OK;
    Suggestion suggestion = {.wanted = name};
    for (SettingId each = 0; each < SETTING_COUNT; each++)
        suggestion_consider(&suggestion, name_of(each, &features[each]));
    error_set(error, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"",
              name);
    return suggestion.best ? error_hint(error, "Perhaps you meant \"%s\".", suggestion.best)
                           : STATUS_FAILED;
}

static Status fill_value(SettingValue *value, const char *name, const char *text) {
    FeatureSetting room;
    if (value->id != SETTING_CUSTOM) name = name_of(value->id, &room);
    TRY(ALLOCATED(value->name = arena_copy_text(&value->arena, name, strlen(name))));
    TRY(ALLOCATED(value->text = arena_copy_text(&value->arena, text, strlen(text))));
    const Definition *definition = definition_of(value->id);
    return definition->parse ? definition->parse(definition, value) : STATUS_OK;
}

Status setting_parse(Context *context, SettingId id, const char *name, const char *text,
                     SettingValue **value) {
    if (text_valid_utf8_prefix(text_of(text)) != strlen(text))
        return error_set(context->error, SQLSTATE_INVALID_ENCODING,
                         "the value for parameter \"%s\" is not valid UTF-8", name);
    TRY(HEAP_NEW(context, *value, 1));
    (*value)->id = id;
    (*value)->arena.context = context;
    if (fill_value(*value, name, text) == STATUS_OK) return STATUS_OK;
    setting_value_free(*value);
    return STATUS_FAILED;
}

Status settings_create_defaults(Context *context, Settings *settings) {
    SizeText threads = format_quantity(MIN(cpu_count(), (uint32_t)MAX_THREADS), no_units);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const char *text = definition_of(id)->initial;
        if (id == SETTING_THREADS) text = threads.text;
        if (id == SETTING_MEMORY_LIMIT) text = "1MB"; // The Memory itself holds the real value.
        SettingValue *value;
        TRY(setting_parse(context, id, "", text, &value));
        settings_push(settings, value);
    }
    return STATUS_OK;
}
