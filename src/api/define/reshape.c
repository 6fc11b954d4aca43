// Adding, dropping, renaming and retyping columns. Stored rows have a fixed shape, so all but
// renaming copy the rows to a new table. The views over it then rebuild themselves.
#include "api/define/define.h"
#include "api/reference/foreign_key.h"
#include "plan/build.h"
#include "syntax/parser.h"

// One change, to be made to a table and each of its partitions.
typedef struct {
    Definer *definer;
    uint32_t position;
    ColumnDefinition column; // What stands at the position afterwards, unless it is dropped.
    bool adds, drops, retypes;
    ColumnList moved;      // For each old position, the column that it becomes.
    ExpressionList values; // For each new position, over the old row.
} Reshape;

static Status plan_reshape(Reshape *reshape, const Relation *relation, const Expression *value) {
    Arena *arena = reshape->definer->arena;
    for (uint32_t i = 0; i < relation->columns.count; i++) {
        Column old = relation_column(relation, i), moved = old;
        if (i == reshape->position && !reshape->drops)
            moved = (Column){old.id, reshape->column.type, reshape->column.name};
        if (i > reshape->position && reshape->drops) moved.id--;
        TRY(LIST_APPEND(arena, &reshape->moved, moved));
        if (i == reshape->position && reshape->drops) continue;
        const Expression *kept =
            i == reshape->position && value ? value : expression_column(arena, old);
        TRY(ALLOCATED(kept));
        TRY(LIST_APPEND(arena, &reshape->values, kept));
    }
    return reshape->adds ? LIST_APPEND(arena, &reshape->values, value) : STATUS_OK;
}

// Under a new type, operators and functions must be chosen again, so this goes through SQL.
static Status rebind(Definer *definer, const Relation *relation, Type type,
                     const Expression **expression) {
    Buffer sql = {.context = definer->arena->context};
    Text text;
    const Syntax *syntax;
    expression_print(&sql, *expression);
    TRY(buffer_finish(&sql, definer->arena, &text));
    TRY(parse_expression_text(definer->arena, text, &syntax));
    StandaloneRequest request = {"stored expressions", relation, type};
    if (definer_bind(definer, &request, syntax, expression) == STATUS_OK) return STATUS_OK;
    definer->error->position = 0;
    return STATUS_FAILED;
}

static Status move_expression(const Reshape *reshape, const Relation *relation, Type type,
                              const Expression **expression) {
    if (!*expression) return STATUS_OK;
    if (reshape->retypes && expression_reads_position(*expression, reshape->position))
        return rebind(reshape->definer, relation, type, expression);
    return read_stored_columns(reshape->definer->arena, reshape->moved, expression);
}

static Status move_index(const Reshape *reshape, const Relation *relation, IndexDefinition *index) {
    Arena *arena = reshape->definer->arena;
    TRY(LIST_UNSHARE(arena, &index->layout.keys));
    LIST_EACH (key, index->layout.keys) {
        TRY(move_expression(reshape, relation, type_of(TYPE_UNKNOWN), &key->expression));
        TRY(require_order(reshape->definer, key->expression));
    }
    TRY(move_expression(reshape, relation, type_of(TYPE_BOOLEAN), &index->layout.predicate));
    return remap_positions(arena, reshape->moved, &index->layout.included);
}

static Status change_column(const Reshape *reshape, Relation *relation) {
    Arena *arena = reshape->definer->arena;
    if (reshape->adds) return LIST_APPEND(arena, &relation->columns, reshape->column);
    ColumnDefinition *column = &relation->columns.items[reshape->position];
    if (reshape->drops) {
        LIST_REMOVE(&relation->columns, column);
        return STATUS_OK;
    }
    column->name = reshape->column.name;
    column->type = reshape->column.type;
    if (!reshape->retypes || !column->default_value) return STATUS_OK;
    // A default is cast afresh from what was written, and not by way of the old type.
    const Expression *value = column->default_value;
    if (value->kind == EXPRESSION_CAST && value->cast != CAST_EXPLICIT)
        value = value->children.items[0];
    if (!cast_is_allowed(value->type, column->type, CAST_ASSIGNMENT))
        return error_set(arena_error(arena), SQLSTATE_DATATYPE_MISMATCH,
                         "default for column \"%s\" cannot be cast automatically to type %s",
                         column->name, type_name(column->type).text);
    return ALLOCATED(column->default_value =
                         expression_cast(arena, value, column->type, CAST_ASSIGNMENT));
}

static Status reshape_description(const Reshape *reshape, Relation *relation) {
    Arena *arena = reshape->definer->arena;
    Type boolean = type_of(TYPE_BOOLEAN);
    TRY(change_column(reshape, relation));
    if (reshape->adds) return STATUS_OK;
    LIST_EACH (column, relation->columns)
        TRY(move_expression(reshape, relation, column->type, &column->default_value));
    LIST_EACH (index, relation->indexes) TRY(move_index(reshape, relation, index));
    LIST_EACH (check, relation->checks)
        TRY(move_expression(reshape, relation, boolean, &check->condition));
    LIST_EACH (key, relation->foreign_keys)
        TRY(remap_positions(arena, reshape->moved, &key->columns));
    TRY(LIST_UNSHARE(arena, &relation->partitioning.keys));
    LIST_EACH (key, relation->partitioning.keys)
        TRY(move_expression(reshape, relation, (*key)->type, key));
    TRY(move_expression(reshape, relation, boolean, &relation->bound.condition));
    return remap_positions(arena, reshape->moved, &relation->placement.columns);
}

// Foreign keys and sequences name a table's columns from outside.
static Status move_references(const Reshape *reshape, NumberList family) {
    Definer *definer = reshape->definer;
    RelationList relations = catalog_relations(task_catalog(definer->task));
    LIST_EACH (each, relations) {
        bool is_owned =
            (*each)->kind == RELATION_SEQUENCE && numbers_contain(family, (*each)->owner);
        if (!is_owned && (*each)->foreign_keys.count == 0) continue;
        Relation relation;
        TRY(definer_edit(definer, (*each)->id, &relation));
        if (is_owned && relation.sequence.owner_column > reshape->position + 1)
            relation.sequence.owner_column--;
        LIST_EACH (key, relation.foreign_keys) {
            if (numbers_contain(family, key->referenced))
                TRY(remap_positions(definer->arena, reshape->moved, &key->referenced_columns));
        }
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}

static Status copy_rows(const Reshape *reshape, const Relation *old) {
    Definer *definer = reshape->definer;
    Arena *arena = definer->arena;
    Relation source = relation_without_promises(old);
    Query *query;
    TRY(task_new_query(definer->task, &query));
    ModifyNode insert = {MODIFY_INSERT, catalog_relation(query->catalog, old->id),
                         .is_silent = true};
    const Plan *scan = plan_scan(query, &source, source.name, (NumberList){0});
    TRY(ALLOCATED(scan));
    AssignmentList assignments = {0};
    TRY(LIST_NEW(arena, &insert.values, reshape->values.count));
    for (uint32_t i = 0; i < reshape->values.count; i++) {
        const Expression *value = reshape->values.items[i];
        TRY(read_stored_columns(arena, scan->scan.read, &value));
        TRY(assignment_add(query, &assignments, value, insert.relation->columns.items[i].name,
                           &insert.values.items[i]));
    }
    const Plan *rows = plan_project(arena, scan, assignments);
    PlanRoot root = {plan_new(arena, (Plan){PLAN_MODIFY, PLANS(rows), .modify = insert})};
    TRY(ALLOCATED(root.plan));
    return task_write(definer->task, query, root, NULL, NULL);
}

static Status apply_reshape(Reshape *reshape, RelationId id, const Expression *value) {
    Definer *definer = reshape->definer;
    bool rewrites = reshape->adds || reshape->drops || reshape->retypes;
    NumberList family;
    RelationList old_tables = {0};
    TRY(plan_reshape(reshape, definer_relation(definer, id), value));
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        Relation relation;
        TRY(definer_edit(definer, *member, &relation));
        if (rewrites && relation.table)
            TRY(LIST_APPEND(definer->arena, &old_tables, definer_relation(definer, *member)));
        TRY(reshape_description(reshape, &relation));
        TRY(rewrites ? catalog_rebuild_relation(definer->catalog, &relation)
                     : catalog_replace_relation(definer->catalog, &relation));
    }
    if (reshape->drops) TRY(move_references(reshape, family));
    LIST_EACH (old, old_tables) {
        ArenaMark mark = arena_mark(definer->arena);
        if (table_row_count((*old)->table) > 0) TRY(copy_rows(reshape, *old));
        arena_rewind(definer->arena, mark);
        TRY(table_drop(definer->connection->transaction, (*old)->table));
    }
    return STATUS_OK;
}

static Status refuse_duplicate(Definer *definer, const Relation *relation, const char *name) {
    if (relation_find_column(relation, name) < 0) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_DUPLICATE_COLUMN,
                     "column \"%s\" of relation \"%s\" already exists", name, relation->name);
}

Status add_column(Definer *definer, RelationId id, const SyntaxAlteration *action) {
    Relation wider;
    TRY(definer_edit(definer, id, &wider));
    if (refuse_duplicate(definer, &wider, action->column.name) != STATUS_OK) {
        if (!action->if_not_exists) return STATUS_FAILED;
        connection_notice(definer->connection, SQLSTATE_DUPLICATE_COLUMN, "%s, skipping",
                          definer->error->message);
        return STATUS_OK;
    }
    Reshape reshape = {definer, wider.columns.count, .adds = true};
    ColumnDefinition *column = &reshape.column;
    TRY(column_from_syntax(definer, &action->column, column));
    column->added_at = catalog_new_id(definer->catalog);
    TRY(append_column(definer, &wider, *column));
    TRY(bind_column_value(definer, &wider, reshape.position, &action->column,
                          &column->default_value));
    const Expression *value = column->default_value ? column->default_value
                                                    : expression_null(definer->arena, column->type);
    TRY(ALLOCATED(value));
    TRY(apply_reshape(&reshape, id, value));
    return add_constraints(definer, id, action->constraints);
}

Status rename_column(Definer *definer, RelationId id, uint32_t position, const char *name) {
    TRY(refuse_duplicate(definer, definer_relation(definer, id), name));
    NumberList family;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) TRY(views_follow_column_rename(definer, *member, position));
    Reshape reshape = {definer, position, definer_relation(definer, id)->columns.items[position]};
    reshape.column.name = name;
    return apply_reshape(&reshape, id, NULL);
}

static Status refuse_partition_key(Definer *definer, const Relation *relation, uint32_t position,
                                   const char *verb) {
    LIST_EACH (key, relation->partitioning.keys) {
        if (expression_reads_position(*key, position))
            return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot %s column \"%s\" because it is part of the partition key of "
                             "relation \"%s\"",
                             verb, relation->columns.items[position].name, relation->name);
    }
    return STATUS_OK;
}

// ---- Dropping ----

static bool index_reads_position(const IndexLayout *layout, uint32_t position) {
    LIST_EACH (key, layout->keys) {
        if (expression_reads_position(key->expression, position)) return true;
    }
    return numbers_contain(layout->included, position) ||
           expression_reads_position(layout->predicate, position);
}

// Views and other tables' foreign keys need CASCADE.
static Status drop_outer_dependents(Definer *definer, RelationId id, uint32_t position,
                                    bool cascades, const char *object) {
    NumberList doomed;
    TRY(views_using_column(definer, id, position, &doomed));
    LIST_EACH (view, doomed)
        TRY(meet_dependent(definer, cascades, object,
                           describe_relation(definer->arena, definer_relation(definer, *view))));
    const Catalog *catalog = task_catalog(definer->task);
    RelationList relations = catalog_relations(catalog);
    LIST_EACH (each, relations) {
        const Relation *other = *each;
        if (other->kind == RELATION_SEQUENCE && other->owner == id &&
            other->sequence.owner_column == position + 1)
            TRY(LIST_APPEND(definer->arena, &doomed, other->id));
        LIST_EACH (key, other->foreign_keys) {
            if (key->referenced == id && numbers_contain(key->referenced_columns, position) &&
                !foreign_key_is_inherited(catalog, other, key))
                TRY(drop_dependent_key(definer, other, key, cascades, object));
        }
    }
    return doomed.count > 0 ? drop_relations(definer, doomed, cascades, object) : STATUS_OK;
}

// The table's own indexes and constraints on the column go with it, unasked.
static Status drop_inner_dependents(Definer *definer, const Relation *relation, uint32_t position) {
    LIST_EACH (check, relation->checks) {
        if (expression_reads_position(check->condition, position))
            TRY(remove_constraint(definer, relation->id, check->name));
    }
    LIST_EACH (key, relation->foreign_keys) {
        if (numbers_contain(key->columns, position))
            TRY(remove_constraint(definer, relation->id, key->name));
    }
    LIST_EACH (index, relation->indexes) {
        if (index_reads_position(&index->layout, position))
            TRY(catalog_drop_index(definer->catalog, relation->id, index->id));
    }
    if (!numbers_contain(relation->placement.columns, position)) return STATUS_OK;
    Relation placed = *definer_relation(definer, relation->id);
    placed.placement = (Placement){PLACEMENT_RANDOM};
    return catalog_replace_relation(definer->catalog, &placed);
}

// The first generated column that reads the position, or -1.
static int32_t find_generated_reader(const Relation *relation, uint32_t position) {
    LIST_EACH (column, relation->columns) {
        if (expression_reads_position(column->default_value, position))
            return (int32_t)(column - relation->columns.items);
    }
    return -1;
}

Status drop_column(Definer *definer, RelationId id, uint32_t position, bool cascades) {
    const Relation *relation = definer_relation(definer, id);
    const char *object = arena_format(definer->arena, "column %s of table %s",
                                      relation->columns.items[position].name, relation->name);
    TRY(ALLOCATED(object));
    for (int32_t reader; (reader = find_generated_reader(relation, position)) >= 0;) {
        TRY(meet_dependent(
            definer, cascades, object,
            arena_format(definer->arena, "column %s", relation->columns.items[reader].name)));
        TRY(drop_column(definer, id, (uint32_t)reader, cascades));
        position -= (uint32_t)reader < position;
        relation = definer_relation(definer, id);
    }
    NumberList family;
    TRY(definer_family(definer, id, &family));
    TRY(set_default(definer, id, position, NULL));
    LIST_EACH (member, family) {
        TRY(refuse_partition_key(definer, definer_relation(definer, *member), position, "drop"));
        TRY(drop_outer_dependents(definer, *member, position, cascades, object));
        TRY(views_follow_column_drop(definer, *member, position));
        TRY(drop_inner_dependents(definer, definer_relation(definer, *member), position));
    }
    return apply_reshape(&(Reshape){definer, position, .drops = true}, id, NULL);
}

// ---- Changing the type ----

static Status check_retyping(Definer *definer, RelationId id, uint32_t position) {
    NumberList family, views;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        const Relation *relation = definer_relation(definer, *member);
        TRY(refuse_partition_key(definer, relation, position, "alter"));
        TRY(views_using_column(definer, *member, position, &views));
        if (views.count > 0)
            return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "cannot alter type of a column used by view \"%s\"",
                             definer_relation(definer, views.items[0])->name);
        if (find_generated_reader(relation, position) >= 0)
            return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "cannot alter type of a column used by a generated column");
    }
    return STATUS_OK;
}

static Status bind_conversion(Definer *definer, const Relation *relation, const Reshape *reshape,
                              const Syntax *syntax, const Expression **value) {
    Column old = relation_column(relation, reshape->position);
    Type type = reshape->column.type;
    if (syntax)
        return definer_bind(definer, &(StandaloneRequest){"transform expressions", relation, type},
                            syntax, value);
    if (cast_is_allowed(old.type, type, CAST_ASSIGNMENT))
        return ALLOCATED(*value =
                             expression_cast(definer->arena, expression_column(definer->arena, old),
                                             type, CAST_ASSIGNMENT));
    error_set(definer->error, SQLSTATE_DATATYPE_MISMATCH,
              "column \"%s\" cannot be cast automatically to type %s", old.name,
              type_name(type).text);
    return error_hint(definer->error, "You might need to specify \"USING %s::%s\".", old.name,
                      type_name(type).text);
}

static Status retype_identity(Definer *definer, RelationId id, const Reshape *reshape) {
    TypeName name = type_name(reshape->column.type);
    SyntaxOption type = {"as", name.text};
    RelationList relations = catalog_relations(task_catalog(definer->task));
    LIST_EACH (each, relations) {
        if ((*each)->owner == id && (*each)->sequence.owner_column == reshape->position + 1)
            TRY(alter_sequence(definer, (*each)->id, (SyntaxOptionList){&type, 1}));
    }
    return STATUS_OK;
}

Status set_column_type(Definer *definer, RelationId id, uint32_t position,
                       const SyntaxAlteration *action) {
    const Relation *relation = definer_relation(definer, id);
    Reshape reshape = {definer, position, relation->columns.items[position], .retypes = true};
    const Expression *value;
    TRY(bind_type(definer->error, &action->column.type, &reshape.column.type));
    TRY(check_retyping(definer, id, position));
    TRY(bind_conversion(definer, relation, &reshape, action->value, &value));
    if (reshape.column.identity) TRY(retype_identity(definer, id, &reshape));
    TRY(apply_reshape(&reshape, id, value));
    // The copied rows count as inserted, so the end of the statement checks the table's own keys.
    relation = definer_relation(definer, id);
    LIST_EACH (key, relation->foreign_keys) TRY(check_key_types(definer, relation, key));
    return validate_references_to(definer, id);
}
