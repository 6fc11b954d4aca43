// The stack of values. setting_parse.c says what each setting accepts.
#include "api/session/settings.h"

#include <strings.h>

void setting_value_free(SettingValue *value) {
    arena_release(&value->arena);
    memory_free(value);
}

void settings_inherit(Settings *settings, const Settings *defaults) {
    *settings = (Settings){.defaults = defaults};
    memcpy((void *)settings->values, (const void *)defaults->values, sizeof settings->values);
}

void settings_push(Settings *settings, SettingValue *value) {
    value->earlier = settings->newest;
    settings->newest = value;
    if (value->id != SETTING_CUSTOM) settings->values[value->id] = value;
}

static void free_until(Settings *settings, const SettingValue *newest) {
    while (settings->newest != newest) {
        SettingValue *value = settings->newest;
        settings->newest = value->earlier;
        setting_value_free(value);
    }
}

void settings_release(Settings *settings) { free_until(settings, NULL); }

static void find_current_values(Settings *settings) {
    memset((void *)settings->values, 0, sizeof settings->values);
    for (const SettingValue *value = settings->newest; value; value = value->earlier) {
        if (value->id != SETTING_CUSTOM && !settings->values[value->id])
            settings->values[value->id] = value;
    }
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        if (!settings->values[id]) settings->values[id] = settings->defaults->values[id];
    }
}

void settings_pop_to(Settings *settings, const SettingValue *newest) {
    free_until(settings, newest);
    find_current_values(settings);
}

static const SettingValue *find_named(const SettingValue *value, const char *name) {
    while (value && strcasecmp(value->name, name) != 0) value = value->earlier;
    return value;
}

const SettingValue *settings_find_custom(const Settings *settings, const char *name) {
    const SettingValue *value = find_named(settings->newest, name);
    return value || !settings->defaults ? value : settings_find_custom(settings->defaults, name);
}

void settings_commit(Settings *settings) {
    for (SettingValue **link = &settings->newest; *link;) {
        SettingValue *value = *link;
        if (value->is_local || find_named(settings->newest, value->name) != value) {
            *link = value->earlier;
            setting_value_free(value);
        } else {
            link = &value->earlier;
        }
    }
    settings->committed = settings->newest;
    find_current_values(settings);
}
