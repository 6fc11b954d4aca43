// Setting and showing, with the settings whose values live outside of the stack.
#include "api/session/block.h"

void connection_apply_settings(FreshetConnection *connection) {
    const Settings *settings = &connection->settings;
    connection->settings_stamp++;
    connection->context.thread_count = (uint32_t)setting_number(settings, SETTING_THREADS);
    connection->context.cpu_level = (CpuLevel)setting_number(settings, SETTING_CPU_LEVEL);
    connection->session.time_zone = settings->values[SETTING_TIME_ZONE]->time_zone;
    const char *disabled_rule = settings->values[SETTING_DISABLED_RULE]->text;
    connection->optimizer = (OptimizerSettings){
        .segment_count = (uint32_t)setting_number(settings, SETTING_SEGMENTS),
        .validates = setting_number(settings, SETTING_VALIDATE_PLANS),
        .cost_seed = (uint64_t)setting_number(settings, SETTING_COST_SEED),
        .disabled_rule = *disabled_rule ? disabled_rule : NULL,
    };
    for (uint32_t feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!setting_number(settings, SETTING_FIRST_FEATURE + feature))
            connection->optimizer.disabled_features |= UINT64_C(1) << feature;
    }
}

static Status set_memory_limit(FreshetConnection *connection, const SettingValue *value) {
    if (connection->confinement)
        return error_set(&connection->error, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied to set parameter \"memory_limit\"");
    if (value->is_local)
        return error_set(&connection->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "memory_limit belongs to the whole database, and cannot be set locally");
    memory_set_limit(connection->context.memory, (size_t)value->number);
    return STATUS_OK;
}

static bool lives_elsewhere(SettingId id) {
    return id == SETTING_MEMORY_LIMIT || id == SETTING_TRANSACTION_ISOLATION ||
           id == SETTING_TRANSACTION_READ_ONLY;
}

static Status set_elsewhere(FreshetConnection *connection, const SettingValue *value) {
    if (value->id == SETTING_MEMORY_LIMIT) return set_memory_limit(connection, value);
    if (value->id == SETTING_TRANSACTION_READ_ONLY)
        return block_set_read_only(connection, value->number);
    return block_set_isolation(connection, (Isolation)value->number);
}

static const char *default_text(const FreshetConnection *connection, SettingId id,
                                const char *name) {
    const Settings *defaults = connection->settings.defaults;
    const SettingValue *value =
        id == SETTING_CUSTOM ? settings_find_custom(defaults, name) : defaults->values[id];
    return value ? value->text : "";
}

Status connection_set(FreshetConnection *connection, const char *name, const char *text,
                      bool is_local) {
    SettingId id;
    TRY(setting_find(&connection->error, name, &id));
    if (setting_is_fixed(id))
        return error_set(&connection->error, SQLSTATE_CANNOT_CHANGE_SETTING,
                         "parameter \"%s\" cannot be changed", name);
    SettingValue *value;
    TRY(setting_parse(&connection->context, id, name,
                      text ? text : default_text(connection, id, name), &value));
    value->is_local = is_local;
    if (lives_elsewhere(id)) {
        Status status = set_elsewhere(connection, value);
        setting_value_free(value);
        return status;
    }
    settings_push(&connection->settings, value);
    if (id != SETTING_CUSTOM) connection_apply_settings(connection);
    return STATUS_OK;
}

Status connection_reset_settings(FreshetConnection *connection) {
    for (const SettingValue *value = connection->settings.newest; value; value = value->earlier) {
        if (value->id != SETTING_SESSION_AUTHORIZATION)
            TRY(connection_set(connection, value->name, NULL, false));
    }
    return STATUS_OK;
}

Status connection_show(FreshetConnection *connection, const char *name, const char **text) {
    const Block *block = &connection->block;
    SettingId id;
    TRY(setting_find(&connection->error, name, &id));
    if (id == SETTING_CUSTOM) {
        const SettingValue *value = settings_find_custom(&connection->settings, name);
        if (!value)
            return error_set(&connection->error, SQLSTATE_UNDEFINED_OBJECT,
                             "unrecognized configuration parameter \"%s\"", name);
        *text = value->text;
    } else if (id == SETTING_MEMORY_LIMIT) {
        Buffer *buffer = connection_text(connection);
        buffer_print(buffer,
                     setting_format_size((int64_t)memory_limit(connection->context.memory)).text);
        *text = buffer_terminated(buffer);
        return buffer_status(buffer);
    } else if (id == SETTING_TRANSACTION_ISOLATION) {
        *text = block->is_open ? isolation_name(block->isolation)
                               : connection->settings.values[SETTING_DEFAULT_ISOLATION]->text;
    } else if (id == SETTING_TRANSACTION_READ_ONLY) {
        *text = !block->is_open       ? connection->settings.values[SETTING_DEFAULT_READ_ONLY]->text
                : block->is_read_only ? "on"
                                      : "off";
    } else {
        *text = connection->settings.values[id]->text;
    }
    return STATUS_OK;
}

Status connection_search_path(FreshetConnection *connection, Arena *arena, NameList *path) {
    NameList names = connection->settings.values[SETTING_SEARCH_PATH]->names;
    uint32_t first = connection->has_temporary_schema;
    TRY(LIST_NEW(arena, path, first + names.count));
    if (first) path->items[0] = connection->temporary_schema;
    copy_bytes((void *)(path->items + first), (const void *)names.items,
               names.count * sizeof *names.items);
    return STATUS_OK;
}

const char *connection_current_schema(FreshetConnection *connection) {
    LIST_EACH (name, connection->settings.values[SETTING_SEARCH_PATH]->names) {
        if (catalog_has_schema(catalog_current(connection->catalog), *name)) return *name;
    }
    return NULL;
}

FreshetResult freshet_set(FreshetConnection *connection, const char *name, const char *value) {
    if (connection_set(connection, name, value, false) != STATUS_OK) return FRESHET_ERROR;
    if (!connection->block.is_open) settings_commit(&connection->settings);
    return FRESHET_OK;
}

int64_t freshet_setting_number(FreshetConnection *connection, const char *name) {
    SettingId id;
    if (setting_find(&connection->error, name, &id) != STATUS_OK || id == SETTING_CUSTOM) return 0;
    if (id == SETTING_MEMORY_LIMIT) return (int64_t)memory_limit(connection->context.memory);
    if (id == SETTING_TRANSACTION_READ_ONLY)
        return connection->block.is_open
                   ? connection->block.is_read_only
                   : setting_number(&connection->settings, SETTING_DEFAULT_READ_ONLY);
    return setting_is_choice(id) ? 0 : setting_number(&connection->settings, id);
}

uint64_t freshet_settings_version(const FreshetConnection *connection) {
    return connection->settings_stamp;
}

void freshet_keep_settings(FreshetConnection *connection) {
    if (connection->block.is_open || connection->kept_settings.defaults) return;
    connection->kept_settings = connection->settings;
    settings_inherit(&connection->settings, &connection->kept_settings);
}

const char *freshet_setting(FreshetConnection *connection, const char *name) {
    const char *text;
    return connection_show(connection, name, &text) == STATUS_OK ? text : NULL;
}
