// define/define.h: the statements that create, alter and drop things.
// They hold the writer's turn, change the catalog step by step, and leave any failure to the
// rollback. Most steps take a relation's id, since each change makes a new description of it.
#pragma once

#include "api/statement/statement.h"

extern const Command definition_command; // In command.c.

typedef struct {
    Task task;
    FreshetConnection *connection;
    Arena *arena;
    Error *error;
    CatalogAccess *catalog;
    Version since; // Foreign keys and views have seen the writes up to this.
    NumberList edited_views;
} Definer;

// Takes out the item that `item` points to. The list must not be shared.
#define LIST_REMOVE(list, item) \
    memmove(item, (item) + 1, (size_t)((list)->items + --(list)->count - (item)) * sizeof *(item))

// definer.c.
Definer definer_begin(Task task);
Status definer_settle(Definer *definer); // Ends the writes so far. See block_finish_writes.
static inline const Relation *definer_relation(const Definer *definer, RelationId id) {
    return catalog_latest(definer->catalog, id);
}
// A description with lists of its own, to be changed and handed to catalog_replace_relation.
Status definer_edit(Definer *definer, RelationId id, Relation *copy);
// The relation, then its partitions at every depth, parents first.
Status definer_family(Definer *definer, RelationId id, NumberList *family);
bool definer_has_rows(const Definer *definer, RelationId id);
// For a scan that tests a constraint, which the optimizer must therefore not take for granted.
Relation relation_without_promises(const Relation *relation);
// Whether a row of the relation meets a stored condition.
Status definer_find_row(Definer *definer, RelationId id, const Expression *condition, bool *exists);
Status definer_bind(Definer *definer, const StandaloneRequest *request, const Syntax *syntax,
                    const Expression **expression);
// Fails with 42P17 unless the value depends on the row alone. `what` is as "index expression".
Status require_immutable(Definer *definer, const Expression *expression, const char *what);
Status require_order(Definer *definer, const Expression *key);
bool expression_reads_position(const Expression *expression, uint32_t position); // Takes NULL.
// Zero unless it is a regclass constant.
RelationId relation_named_by(const Expression *expression);
Status check_storage_options(Definer *definer, SyntaxOptionList options);

// name.c.
typedef struct {
    const char *schema, *name;
    bool is_temporary;
} NewName;
// Finds the schema of a new relation, and changes nothing.
Status resolve_new_name(Task task, SyntaxName name, bool is_temporary, NewName *resolved);
// Also makes the temporary schema. With `may_exist`, a taken name gives a notice and a NULL name.
Status claim_name(Definer *definer, SyntaxName name, bool is_temporary, bool may_exist,
                  NewName *claimed);
Status require_free_name(Definer *definer, const char *schema, const char *name);
Status require_user_schema(Error *error, const char *schema); // One that exists or not.
Status missing_schema(Error *error, Position position, const char *schema);
typedef struct {
    const Relation *relation; // NULL if it is missing. Of an index, its table.
    const IndexDefinition *index;
} Target;
Status search_target(Task task, SyntaxName name, Target *target); // Of any kind, or none.
SyntaxObjectKind target_kind(const Target *target);
// With `may_be_missing`, a missing object gives a notice.
Status find_target(Definer *definer, SyntaxObjectKind kind, SyntaxName name, bool may_be_missing,
                   Target *target);
Status require_table(Definer *definer, const Relation *relation);
Status create_schema(Definer *definer, const SyntaxCreate *create);
Status rename_schema(Definer *definer, SyntaxName old, const char *name);
Status rename_relation(Definer *definer, RelationId id, const char *schema, const char *name);

// table.c.
Status create_table(Definer *definer, const SyntaxCreateTable *create);
Status create_table_as(Definer *definer, const SyntaxCreateTable *create,
                       const Parameters *parameters, int64_t *row_count);
// Gives a new relation the columns of a query, under the given names and then the query's own.
Status add_query_columns(Definer *definer, const BoundStatement *bound, NameList names,
                         Relation *relation);
Status bind_placement(Definer *definer, const SyntaxDistribution *distribution, Relation *relation);

// column.c.
Status append_column(Definer *definer, Relation *relation, ColumnDefinition column);
Status column_from_syntax(Definer *definer, const SyntaxColumn *syntax, ColumnDefinition *column);
// Binds the default or the generation, and makes the sequence of a serial or identity column.
Status bind_column_value(Definer *definer, const Relation *relation, uint32_t position,
                         const SyntaxColumn *syntax, const Expression **value);
Status set_default(Definer *definer, RelationId id, uint32_t position, const Expression *value);
Status set_not_null(Definer *definer, RelationId id, uint32_t position, bool is_not_null);

// reshape.c: the changes that rewrite a table.
Status add_column(Definer *definer, RelationId id, const SyntaxAlteration *action);
Status drop_column(Definer *definer, RelationId id, uint32_t position, bool cascades);
Status rename_column(Definer *definer, RelationId id, uint32_t position, const char *name);
Status set_column_type(Definer *definer, RelationId id, uint32_t position,
                       const SyntaxAlteration *action);

// constraint.c.
Status add_constraints(Definer *definer, RelationId id, SyntaxConstraintList constraints);
// These two reach into the partitions, and check the rows that are there.
Status add_check(Definer *definer, RelationId id, CheckConstraint check);
Status add_foreign_key(Definer *definer, RelationId id, ForeignKey key);
Status check_key_types(Definer *definer, const Relation *relation, const ForeignKey *key);
// Checks every row that references the relation, or one that it is a partition of.
Status validate_references_to(Definer *definer, RelationId id);
Status drop_constraint(Definer *definer, RelationId id, const char *name, bool may_be_missing,
                       bool cascades);
// Of a check or a foreign key.
Status remove_constraint(Definer *definer, RelationId id, const char *name);
Status rename_constraint(Definer *definer, RelationId id, const char *name, const char *new_name);

// index.c.
// `*id` is the table, or zero if IF NOT EXISTS found the name.
Status bind_index(Definer *definer, const SyntaxCreateIndex *create, RelationId *id,
                  IndexDefinition *index);
Status check_index(Definer *definer, RelationId id, const IndexDefinition *index);
Status add_index(Definer *definer, RelationId id, const IndexDefinition *index);
// `columns` holds, for each position, the stored column that it becomes.
Status remap_positions(Arena *arena, ColumnList columns, NumberList *positions);
Status remap_index(Arena *arena, ColumnList columns, IndexDefinition *index);
// Whether a foreign key to these columns could rely on the index.
bool index_makes_unique(const IndexDefinition *index, NumberList positions);
Status drop_index(Definer *definer, RelationId id, const IndexDefinition *index, bool cascades);
Status rename_index(Definer *definer, RelationId id, RelationId index, const char *name);

// partition.c and bound.c.
Status bind_partitioning(Definer *definer, const SyntaxCreateTable *create, RelationId id);
Status attach_partition(Definer *definer, RelationId parent, RelationId child,
                        const SyntaxPartitionBound *bound);
Status detach_partition(Definer *definer, RelationId parent, RelationId child);
// Also checks that it overlaps no sibling's.
Status bind_bound(Definer *definer, const Relation *parent, const char *name,
                  const SyntaxPartitionBound *syntax, PartitionBound *bound);

// sequence.c.
Status create_sequence(Definer *definer, const SyntaxCreate *create);
Status alter_sequence(Definer *definer, RelationId id, SyntaxOptionList options);
// Makes the sequence of a serial or identity column, and gives the default that draws from it.
Status create_column_sequence(Definer *definer, const Relation *owner, uint32_t position,
                              SyntaxOptionList options, const Expression **value);

// view.c.
Status create_plain_view(Definer *definer, const SyntaxCreateView *create);
Status create_materialized_view(Definer *definer, const SyntaxCreateView *create,
                                int64_t *row_count);
Status view_request_of(Task task, const SyntaxCreateView *create, ViewRequest *request);
// The same, but the name must be free. It is NULL if IF NOT EXISTS found it.
Status claim_view(Definer *definer, const SyntaxCreateView *create, ViewRequest *request);

// dependency.c: what views need of the relations that they name.
// Names the schema of each relation that a later one, earlier in the path, could hide.
Status qualify_view_query(Task task, NameList search_path, const char **query_sql);
// Adds the relations that a regclass constant names, as in nextval('s').
Status add_named_dependencies(BindEnvironment *environment, const Plan *plan);
Status views_using_column(Definer *definer, RelationId id, uint32_t position, NumberList *views);
// These come before the change, and rewrite the views' queries so that they keep their meaning.
Status views_follow_rename(Definer *definer, RelationId id, const char *schema, const char *name);
Status views_follow_column_rename(Definer *definer, RelationId id, uint32_t position);
Status views_follow_column_drop(Definer *definer, RelationId id, uint32_t position);
Status views_check_later(Definer *definer, RelationId id); // For a change that needs no edit.
Status views_check_edits(Definer *definer);                // After the change.

// drop.c. `object` is what is being dropped, as "table orders".
Status drop_objects(Definer *definer, const SyntaxDrop *drop);
Status drop_relations(Definer *definer, NumberList ids, bool cascades, const char *object);
const char *describe_relation(Arena *arena, const Relation *relation);
// Fails with 2BP01, or with `cascades` gives the notice.
Status meet_dependent(Definer *definer, bool cascades, const char *object, const char *dependent);
Status drop_dependent_key(Definer *definer, const Relation *relation, const ForeignKey *key,
                          bool cascades, const char *object);
Status drop_schema(Definer *definer, const Schema *schema, bool cascades);
Status truncate_tables(Definer *definer, const SyntaxDrop *truncate);

// leftovers.c: what a connection or a crash leaves behind.
Status drop_temporary_schema(Definer *definer, const char *schema);
Status drop_abandoned_relations(Definer *definer);
// Each of these is a transaction of its own.
void abandon_temporary_relations(FreshetConnection *connection);
Status abandon_unfinished_views(FreshetConnection *connection);

// alter.c.
Status alter_object(Definer *definer, const SyntaxAlter *alter);

// online.c: CREATE ... CONCURRENTLY. They start and end without the turn.
Status create_index_online(Task task, const SyntaxCreateIndex *create);
Status create_view_online(Task task, const SyntaxCreateView *create, int64_t *row_count);
