// api/task.h: a connection and an arena, and the steps that take SQL from text to rows with them.
#pragma once

#include "api/session/connection.h"
#include "execute/execute.h"

typedef struct {
    FreshetConnection *connection;
    Arena *arena;
} Task;

static inline Error *task_error(Task task) { return &task.connection->error; }
static inline const Catalog *task_catalog(Task task) {
    return catalog_current(task.connection->catalog);
}

static inline uint32_t stored_column_position(ColumnId id) { return id - stored_column_id(0); }
// An environment with a new query on the current catalog, which the caller keeps alive.
Status task_environment(Task task, BindEnvironment *environment);
Status task_new_query(Task task, Query **query);
Status task_hold_catalog(Task task); // Keeps the current one valid as long as the arena.
// Its search path leaves out the temporary schema, which no materialized view may read.
ViewWork task_view_work(Task task);

// Optimizes the root in place, and compiles it in the query's arena.
Status task_compile(Task task, Query *query, PlanRoot *root, Executable **executable);

// For a run in the connection's transaction. One that writes reads what was there before it.
RunOptions task_run_options(Task task, bool writes);

typedef Status BatchConsumer(const Batch *batch, void *state);
// Runs to the end. The consumer may be NULL.
Status executable_drain(Executable *executable, const RunOptions *options, BatchConsumer *consume,
                        void *state);
// Compiles and runs a plan that writes, and checks unique keys. The count may be NULL.
Status task_write(Task task, Query *query, PlanRoot root, const Value *parameters,
                  uint64_t *changed_rows);
// Compiles and runs a plan, and gives its first row in the arena, or NULL if it has none.
Status task_first_row(Task task, Query *query, const Plan *plan, Value **row);

Status task_find_relation(Task task, SyntaxName name, const Relation **relation);
Status task_find_materialized_view(Task task, SyntaxName name, const Relation **view);
Status find_column(Task task, const Relation *relation, const char *name, uint32_t *position);
// The positions of columns, none of which may be named twice.
Status find_columns(Task task, const Relation *relation, NameList names, NumberList *positions);
// Makes a stored expression read these columns, one for each position.
Status read_stored_columns(Arena *arena, ColumnList columns, const Expression **expression);

// Parses SQL that the engine wrote, and releases the buffer.
Status task_parse_generated(Task task, Buffer *sql, const SyntaxQuery **query);
void append_names(Buffer *buffer, NameList names); // With commas, and quotes where needed.
// Appends "schema.name", each in quotes if it needs them.
void append_qualified_name(Buffer *buffer, const Relation *relation);
