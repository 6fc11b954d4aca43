#include "api/command/command.h"

#include "api/define/define.h"

static const Command *const commands[] = {
    [SYNTAX_STATEMENT_QUERY] = &query_command,
    [SYNTAX_STATEMENT_CREATE_TABLE] = &definition_command,
    [SYNTAX_STATEMENT_CREATE_VIEW] = &definition_command,
    [SYNTAX_STATEMENT_CREATE_INDEX] = &definition_command,
    [SYNTAX_STATEMENT_CREATE_SCHEMA] = &definition_command,
    [SYNTAX_STATEMENT_CREATE_SEQUENCE] = &definition_command,
    [SYNTAX_STATEMENT_ALTER] = &definition_command,
    [SYNTAX_STATEMENT_COMMENT] = &definition_command,
    [SYNTAX_STATEMENT_LOCK] = &lock_command,
    [SYNTAX_STATEMENT_DROP] = &definition_command,
    [SYNTAX_STATEMENT_TRUNCATE] = &definition_command,
    [SYNTAX_STATEMENT_REFRESH] = &refresh_command,
    [SYNTAX_STATEMENT_ANALYZE] = &analyze_command,
    [SYNTAX_STATEMENT_VACUUM] = &vacuum_command,
    [SYNTAX_STATEMENT_BEGIN] = &begin_command,
    [SYNTAX_STATEMENT_COMMIT] = &commit_command,
    [SYNTAX_STATEMENT_ROLLBACK] = &rollback_command,
    [SYNTAX_STATEMENT_SET_TRANSACTION] = &set_transaction_command,
    [SYNTAX_STATEMENT_SAVEPOINT] = &savepoint_command,
    [SYNTAX_STATEMENT_RELEASE] = &release_command,
    [SYNTAX_STATEMENT_ROLLBACK_TO] = &rollback_to_command,
    [SYNTAX_STATEMENT_SET] = &set_command,
    [SYNTAX_STATEMENT_RESET] = &reset_command,
    [SYNTAX_STATEMENT_SHOW] = &show_command,
    [SYNTAX_STATEMENT_COPY] = &copy_command,
    [SYNTAX_STATEMENT_EXPLAIN] = &explain_command,
    [SYNTAX_STATEMENT_CHECKPOINT] = &checkpoint_command,
    [SYNTAX_STATEMENT_BACKUP] = &backup_command,
    [SYNTAX_STATEMENT_SUBSCRIBE] = &subscribe_command,
    [SYNTAX_STATEMENT_DECLARE] = &declare_command,
    [SYNTAX_STATEMENT_FETCH] = &fetch_command,
    [SYNTAX_STATEMENT_CLOSE] = &close_command,
    [SYNTAX_STATEMENT_PREPARE] = &prepare_command,
    [SYNTAX_STATEMENT_EXECUTE] = &execute_command,
    [SYNTAX_STATEMENT_DEALLOCATE] = &deallocate_command,
    [SYNTAX_STATEMENT_DISCARD] = &discard_command,
};

const Command *command_for(SyntaxStatementKind kind) { return commands[kind]; }
