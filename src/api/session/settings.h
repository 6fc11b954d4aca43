// session/settings.h: the values of a connection's settings.
// They form a stack of immutable values above the database's defaults, so that rolling back a SET
// is popping it, which cannot fail.
#pragma once

#include "optimize/optimize.h"

typedef enum {
    SETTING_APPLICATION_NAME,
    SETTING_BYTEA_OUTPUT,
    SETTING_CHECK_FUNCTION_BODIES,
    SETTING_CLIENT_ENCODING,
    SETTING_CLIENT_MIN_MESSAGES,
    SETTING_COST_SEED,
    SETTING_CPU_LEVEL,
    SETTING_DATE_STYLE,
    SETTING_DEFAULT_ACCESS_METHOD,
    SETTING_DEFAULT_ISOLATION,
    SETTING_DEFAULT_READ_ONLY,
    SETTING_DISABLED_RULE,
    SETTING_EXTRA_FLOAT_DIGITS,
    SETTING_IDLE_IN_TRANSACTION_TIMEOUT,
    SETTING_IN_HOT_STANDBY,
    SETTING_INTEGER_DATETIMES,
    SETTING_INTERVAL_STYLE,
    SETTING_IS_SUPERUSER,
    SETTING_JIT,
    SETTING_LOCK_TIMEOUT,
    SETTING_MAX_IDENTIFIER_LENGTH,
    SETTING_MAX_INDEX_KEYS,
    SETTING_MEMORY_LIMIT,
    SETTING_PLAN_CACHE,
    SETTING_ROW_SECURITY,
    SETTING_SEARCH_PATH,
    SETTING_SEGMENTS,
    SETTING_SERVER_ENCODING,
    SETTING_SERVER_VERSION,
    SETTING_SERVER_VERSION_NUMBER,
    SETTING_SESSION_AUTHORIZATION,
    SETTING_STANDARD_CONFORMING_STRINGS,
    SETTING_STATEMENT_TIMEOUT,
    SETTING_SUBSCRIPTION_BUFFER,
    SETTING_SYNCHRONOUS_COMMIT,
    SETTING_THREADS,
    SETTING_TIME_ZONE,
    SETTING_TRANSACTION_ISOLATION,
    SETTING_TRANSACTION_READ_ONLY,
    SETTING_VALIDATE_PLANS,
    SETTING_FIRST_FEATURE, // One "enable_" setting for each of the optimizer's features.
    SETTING_COUNT = SETTING_FIRST_FEATURE + FEATURE_COUNT,
    SETTING_CUSTOM = SETTING_COUNT, // Any name with a dot, which holds text for the application.
} SettingId;

typedef enum { READ_COMMITTED, REPEATABLE_READ, SERIALIZABLE } Isolation;
const char *isolation_name(Isolation isolation);
typedef enum { MESSAGES_NOTICE, MESSAGES_WARNING, MESSAGES_ERROR } MessageLevel;

typedef struct SettingValue {
    struct SettingValue *earlier;
    SettingId id;
    bool is_local;
    const char *name, *text; // As SHOW gives them.
    int64_t number;          // Of a time, in microseconds. Of a choice, its place.
    NameList names;          // Of the search path.
    const struct TimeZone *time_zone;
    Arena arena;
} SettingValue;

typedef struct Settings {
    const struct Settings *defaults; // NULL in the database's own.
    SettingValue *newest, *committed;
    const SettingValue *values[SETTING_COUNT];
} Settings;

static inline int64_t setting_number(const Settings *settings, SettingId id) {
    return settings->values[id]->number;
}

// Fails with 42704 and the nearest name.
Status setting_find(Error *error, const char *name, SettingId *id);
const char *setting_description(SettingId id);
bool setting_is_fixed(SettingId id);
bool setting_is_choice(SettingId id); // Its number is then a place in a list.

Status settings_create_defaults(Context *context, Settings *settings);
void settings_inherit(Settings *settings, const Settings *defaults);
void settings_release(Settings *settings);

// Checks the text, and gives a value that is in no stack yet. `name` is used for SETTING_CUSTOM.
Status setting_parse(Context *context, SettingId id, const char *name, const char *text,
                     SettingValue **value);
void setting_value_free(SettingValue *value);
void settings_push(Settings *settings, SettingValue *value);
const SettingValue *settings_find_custom(const Settings *settings, const char *name); // Or NULL.

void settings_pop_to(Settings *settings, const SettingValue *newest);
void settings_commit(Settings *settings); // Forgets the local values, and those that are covered.

// In the largest unit that loses nothing, as "256MB".
typedef struct {
    char text[32];
} SizeText;
SizeText setting_format_size(int64_t bytes);
