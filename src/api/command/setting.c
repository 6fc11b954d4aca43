// SET, RESET, SHOW and DISCARD.
#include "api/command/command.h"
#include "api/define/define.h"
#include "syntax/parser.h"

static Status join_values(FreshetStatement *statement, SettingId id, const char **text) {
    const SyntaxSetting *setting = &statement->syntax->setting;
    if (setting->values.count > 1 && id != SETTING_SEARCH_PATH && id != SETTING_DATE_STYLE)
        return error_set(&statement->connection->error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "SET %s takes only one argument", setting->name);
    Buffer joined = {.context = &statement->connection->context};
    LIST_EACH (value, setting->values) {
        if (value != setting->values.items) buffer_print(&joined, ", ");
        if (id == SETTING_SEARCH_PATH)
            sql_append_name(&joined, *value);
        else
            buffer_print(&joined, *value);
    }
    Text result;
    TRY(buffer_finish(&joined, &statement->run_arena, &result));
    *text = result.data;
    return STATUS_OK;
}

static Status run_set(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const SyntaxSetting *setting = &statement->syntax->setting;
    if (!setting->name) return connection_reset_settings(connection);
    SettingId id;
    const char *text = NULL;
    TRY(setting_find(&connection->error, setting->name, &id));
    if (setting->values.count > 0) TRY(join_values(statement, id, &text));
    if (setting->is_local && !block_goes_on(&connection->block))
        connection_notice(connection, SQLSTATE_NO_ACTIVE_TRANSACTION,
                          "SET LOCAL can only be used in transaction blocks");
    return connection_set(connection, setting->name, text, setting->is_local);
}

static Status compile_show(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const char *name = statement->syntax->setting.name;
    if (!name) {
        const SyntaxQuery *query;
        TRY(parse_query_text(&statement->plan_arena,
                             text_of("SELECT name, setting, short_desc AS description "
                                     "FROM pg_catalog.pg_settings ORDER BY lower(name)"),
                             &query));
        TRY(query_bind(statement, query));
        statement->tag = "SHOW";
        statement->tag_has_count = false;
        return STATUS_OK;
    }
    SettingId id;
    TRY(setting_find(&connection->error, name, &id));
    if (id != SETTING_CUSTOM) name = connection->settings.defaults->values[id]->name;
    return statement_returns_text(statement, (NameList){&name, 1});
}

static Status run_show(FreshetStatement *statement) {
    if (!statement->syntax->setting.name) return query_run(statement);
    const char *text;
    TRY(connection_show(statement->connection, statement->syntax->setting.name, &text));
    Value value = {.string = string_of(text, strlen(text))};
    return row_store_add_row(statement_store_rows(statement), &value);
}

static Status discard_temporary_relations(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    if (!connection->has_temporary_schema) return STATUS_OK;
    TRY(block_access(connection, ACCESS_WRITE, "DISCARD"));
    Definer definer = definer_begin(statement_running(statement));
    TRY(drop_temporary_schema(&definer, connection->temporary_schema));
    return definer_settle(&definer);
}

static Status run_discard(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const char *what = statement->syntax->name;
    if (name_equal(what, "channels")) {
        statement->tag = "UNLISTEN";
        return STATUS_OK;
    }
    if (name_equal(what, "plans")) {
        statement->tag = "DISCARD PLANS";
        connection->settings_stamp++;
        return STATUS_OK;
    }
    if (name_equal(what, "sequences")) {
        statement->tag = "DISCARD SEQUENCES";
        sequences_forget_values(connection->catalog);
        return STATUS_OK;
    }
    if (name_equal(what, "temp")) {
        statement->tag = "DISCARD TEMP";
        return discard_temporary_relations(statement);
    }
    TRY(refuse_in_transaction(connection, "DISCARD ALL"));
    cursors_close_all(connection);
    prepared_forget_all(connection);
    prepared_tell_caller(connection, NULL);
    sequences_forget_values(connection->catalog);
    TRY(connection_reset_settings(connection));
    return discard_temporary_relations(statement);
}

const Command set_command = {"SET", .run = run_set};
const Command reset_command = {"RESET", .run = run_set};
const Command show_command = {"SHOW", ACCESS_NONE, compile_show, run_show};
const Command discard_command = {"DISCARD ALL", .run = run_discard};
