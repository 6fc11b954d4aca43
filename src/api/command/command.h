// command/command.h: what each kind of statement does.
#pragma once

#include "api/statement/statement.h"

const Command *command_for(SyntaxStatementKind kind);

// query.c: SELECT, INSERT, UPDATE and DELETE, and the steps that other commands share with them.
extern const Command query_command;
Status query_bind(FreshetStatement *statement, const SyntaxQuery *query);
Status query_plan(FreshetStatement *statement); // Makes the executable, if there is none.
Status query_run(FreshetStatement *statement);
// The values for the bound query's parameters: the caller's, or the arguments of an EXECUTE.
Status query_parameters(FreshetStatement *statement, const Value **values);

// transaction.c and setting.c.
extern const Command begin_command, commit_command, rollback_command, set_transaction_command;
extern const Command savepoint_command, release_command, rollback_to_command, lock_command;
extern const Command set_command, reset_command, show_command, discard_command;
// Fails with 25001 inside a transaction block.
Status refuse_in_transaction(FreshetConnection *connection, const char *command);

// copy.c.
extern const Command copy_command;
// Checks the names, or with none chooses all the columns that can be given values.
Status choose_columns(Task task, const Relation *relation, NameList *names, TypeList *types);

// explain.c, upkeep.c and subscribe.c.
extern const Command explain_command;
extern const Command refresh_command, analyze_command, vacuum_command;
extern const Command checkpoint_command, backup_command;
extern const Command subscribe_command;

// cursor.c.
typedef struct Cursor {
    struct Cursor *next;
    FreshetStatement *statement; // It holds the cursor's memory.
    const char *name, *sql;
    uint64_t statement_number; // Of the DECLARE.
    bool is_held, has_ended;
} Cursor;

extern const Command declare_command, fetch_command, close_command;
void cursors_close_all(FreshetConnection *connection);
void cursors_close_since(FreshetConnection *connection, uint64_t statement_number);
void cursors_close_unheld(FreshetConnection *connection);

// prepared.c.
typedef struct NamedStatement {
    struct NamedStatement *next;
    const char *name, *sql;
    TypeList parameter_types;
    int64_t prepare_time;
    Arena arena;
} NamedStatement;

extern const Command prepare_command, execute_command, deallocate_command;
// Binds the statement that an EXECUTE names, and its arguments.
Status prepared_bind(FreshetStatement *statement, const SyntaxStatement *execute);
void prepared_forget_all(FreshetConnection *connection);
// Offers a DEALLOCATE to the handler of freshet_on_deallocate. NULL is all names.
bool prepared_tell_caller(FreshetConnection *connection, const char *name);
