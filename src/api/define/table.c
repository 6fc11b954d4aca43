// CREATE TABLE. A table is made bare, and then given its defaults and constraints as ALTER would.
#include "api/define/define.h"

Status bind_placement(Definer *definer, const SyntaxDistribution *distribution,
                      Relation *relation) {
    if (distribution->kind == SYNTAX_DISTRIBUTED_DEFAULT) return STATUS_OK;
    relation->placement =
        (Placement){distribution->kind == SYNTAX_DISTRIBUTED_REPLICATED ? PLACEMENT_REPLICATED
                                                                        : PLACEMENT_RANDOM};
    if (distribution->kind != SYNTAX_DISTRIBUTED_BY) return STATUS_OK;
    relation->placement.kind = PLACEMENT_HASHED;
    return find_columns(definer->task, relation, distribution->columns,
                        &relation->placement.columns);
}

// What a column of the new table came from: its own definition, or a LIKE.
typedef struct {
    const SyntaxColumn *syntax;
    const SyntaxLike *like;
    const Relation *model;
    uint32_t model_position;
} Origin;
typedef LIST(Origin) OriginList;

static Status add_like_columns(Definer *definer, const SyntaxLike *like, Relation *relation,
                               OriginList *origins) {
    const Relation *model;
    TRY(task_find_relation(definer->task, like->table, &model));
    for (uint32_t i = 0; i < model->columns.count && !model->columns.items[i].is_hidden; i++) {
        const ColumnDefinition *column = &model->columns.items[i];
        ColumnDefinition copy = {
            .name = column->name,
            .type = column->type,
            .is_not_null = column->is_not_null && !model->query_sql,
            .is_generated = column->is_generated && like->includes_generated,
            .identity = like->includes_identity ? column->identity : IDENTITY_NONE,
        };
        TRY(append_column(definer, relation, copy));
        TRY(LIST_APPEND(definer->arena, origins, (Origin){NULL, like, model, i}));
    }
    return STATUS_OK;
}

static Status add_columns(Definer *definer, const SyntaxCreateTable *create, Relation *relation,
                          OriginList *origins) {
    for (uint32_t i = 0; i <= create->columns.count; i++) {
        LIST_EACH (like, create->likes) {
            if (like->column_index == i) TRY(add_like_columns(definer, like, relation, origins));
        }
        if (i == create->columns.count) break;
        ColumnDefinition column;
        TRY(column_from_syntax(definer, &create->columns.items[i], &column));
        TRY(append_column(definer, relation, column));
        TRY(LIST_APPEND(definer->arena, origins, (Origin){&create->columns.items[i]}));
    }
    return STATUS_OK;
}

// The new table's columns that stand for a LIKE's model, whose first is at `offset`.
static Status like_columns(Arena *arena, const Relation *relation, uint32_t offset,
                           ColumnList *columns) {
    *columns = (ColumnList){0};
    for (uint32_t i = offset; i < relation->columns.count; i++)
        TRY(LIST_APPEND(arena, columns, relation_column(relation, i)));
    return STATUS_OK;
}

static Status copy_column_value(Definer *definer, const Relation *relation, uint32_t position,
                                const Origin *origin, const Expression **value) {
    const ColumnDefinition *model = &origin->model->columns.items[origin->model_position];
    if (relation->columns.items[position].identity)
        return create_column_sequence(definer, relation, position, (SyntaxOptionList){0}, value);
    bool is_wanted = model->is_generated ? origin->like->includes_generated
                                         : origin->like->includes_defaults && !model->identity;
    *value = is_wanted ? model->default_value : NULL;
    if (!*value) return STATUS_OK;
    ColumnList columns;
    TRY(like_columns(definer->arena, relation, position - origin->model_position, &columns));
    return read_stored_columns(definer->arena, columns, value);
}

static Status set_column_values(Definer *definer, RelationId id, OriginList origins) {
    Relation relation;
    TRY(definer_edit(definer, id, &relation));
    bool has_any = false;
    for (uint32_t i = 0; i < origins.count; i++) {
        const Expression **value = &relation.columns.items[i].default_value;
        const Origin *origin = &origins.items[i];
        TRY(origin->syntax ? bind_column_value(definer, &relation, i, origin->syntax, value)
                           : copy_column_value(definer, &relation, i, origin, value));
        has_any |= *value != NULL;
    }
    return has_any ? catalog_replace_relation(definer->catalog, &relation) : STATUS_OK;
}

static Status copy_constraints(Definer *definer, RelationId id, uint32_t offset,
                               const Origin *origin) {
    ColumnList columns;
    TRY(like_columns(definer->arena, definer_relation(definer, id), offset, &columns));
    LIST_EACH (model, origin->model->checks) {
        if (!origin->like->includes_constraints) break;
        CheckConstraint check = *model;
        TRY(read_stored_columns(definer->arena, columns, &check.condition));
        TRY(add_check(definer, id, check));
    }
    LIST_EACH (model, origin->model->indexes) {
        if (!origin->like->includes_indexes || origin->model->query_sql) break;
        if (model->users.count > 0) continue;
        IndexDefinition index = *model;
        index.layout.name = NULL;
        index.parent = 0;
        TRY(remap_index(definer->arena, columns, &index));
        TRY(add_index(definer, id, &index));
    }
    return STATUS_OK;
}

static Status create_plain_table(Definer *definer, const SyntaxCreateTable *create,
                                 Relation *description, RelationId *id) {
    OriginList origins = {0};
    const Relation *created;
    TRY(add_columns(definer, create, description, &origins));
    TRY(bind_placement(definer, &create->distribution, description));
    TRY(catalog_create_relation(definer->catalog, description, &created));
    *id = created->id;
    TRY(set_column_values(definer, *id, origins));
    TRY(bind_partitioning(definer, create, *id));
    for (uint32_t i = 0; i < origins.count; i++) {
        if (origins.items[i].like && origins.items[i].model_position == 0)
            TRY(copy_constraints(definer, *id, i, &origins.items[i]));
    }
    return STATUS_OK;
}

static Status refine_column(Definer *definer, RelationId id, const SyntaxColumn *syntax) {
    const Relation *relation = definer_relation(definer, id);
    uint32_t position;
    TRY(find_column(definer->task, relation, syntax->name, &position));
    if (syntax->identity || syntax->is_generated ||
        (syntax->default_value && relation->columns.items[position].is_generated))
        return error_at(definer->error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "a partition's generated and identity columns are those of its parent");
    if (syntax->is_not_null) TRY(set_not_null(definer, id, position, true));
    if (!syntax->default_value) return STATUS_OK;
    const Expression *value;
    TRY(bind_column_value(definer, relation, position, syntax, &value));
    return set_default(definer, id, position, value);
}

static Status create_partition(Definer *definer, const SyntaxCreateTable *create,
                               Relation *description, RelationId *id) {
    const Relation *parent, *created;
    TRY(task_find_relation(definer->task, create->parent, &parent));
    TRY(require_table(definer, parent));
    description->columns = parent->columns;
    TRY(LIST_UNSHARE(definer->arena, &description->columns));
    LIST_EACH (column, description->columns) column->comment = NULL;
    description->placement = parent->placement;
    TRY(bind_placement(definer, &create->distribution, description));
    TRY(catalog_create_relation(definer->catalog, description, &created));
    *id = created->id;
    TRY(bind_partitioning(definer, create, *id));
    LIST_EACH (check, parent->checks) TRY(add_check(definer, *id, *check));
    TRY(attach_partition(definer, parent->id, *id, &create->bound));
    LIST_EACH (column, create->columns) TRY(refine_column(definer, *id, column));
    return STATUS_OK;
}

static Status describe_table(Definer *definer, const SyntaxCreateTable *create,
                             Relation *relation) {
    NewName name;
    TRY(claim_name(definer, create->name, create->is_temporary, create->if_not_exists, &name));
    *relation = (Relation){.kind = create->partition_method ? RELATION_PARTITIONED : RELATION_TABLE,
                           .schema = name.schema,
                           .name = name.name,
                           .is_temporary = name.is_temporary};
    return check_storage_options(definer, create->options);
}

Status create_table(Definer *definer, const SyntaxCreateTable *create) {
    Relation description;
    RelationId id;
    TRY(describe_table(definer, create, &description));
    if (!description.name) return STATUS_OK;
    TRY(create->parent.name ? create_partition(definer, create, &description, &id)
                            : create_plain_table(definer, create, &description, &id));
    return add_constraints(definer, id, create->constraints);
}

Status add_query_columns(Definer *definer, const BoundStatement *bound, NameList names,
                         Relation *relation) {
    ColumnList columns = bound->root.columns;
    if (names.count > columns.count)
        return error_set(definer->error, SQLSTATE_SYNTAX_ERROR,
                         "more column names are specified than the query has columns");
    for (uint32_t i = 0; i < columns.count; i++) {
        Type type = columns.items[i].type;
        ColumnDefinition column = {i < names.count ? names.items[i] : bound->names.items[i],
                                   type.kind == TYPE_UNKNOWN ? type_of(TYPE_TEXT) : type};
        TRY(append_column(definer, relation, column));
    }
    return STATUS_OK;
}

Status create_table_as(Definer *definer, const SyntaxCreateTable *create,
                       const Parameters *parameters, int64_t *row_count) {
    Relation description;
    TRY(describe_table(definer, create, &description));
    if (!description.name) return STATUS_OK;
    if (create->partition_method)
        return error_set(definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "CREATE TABLE AS cannot make a partitioned table");
    BindEnvironment environment;
    BoundStatement source, insert;
    const Relation *created;
    TRY(task_environment(definer->task, &environment));
    environment.parameter_types = parameters->types;
    TRY(bind_statement(&environment, create->query, &source));
    TRY(add_query_columns(definer, &source, create->column_names, &description));
    TRY(bind_placement(definer, &create->distribution, &description));
    TRY(catalog_create_relation(definer->catalog, &description, &created));
    if (create->has_no_data) return STATUS_OK;
    uint64_t count;
    TRY(bind_insert_plan(&environment, created, (NameList){0}, &source.root, &insert));
    TRY(task_write(definer->task, environment.query, insert.root, parameters->values, &count));
    *row_count = (int64_t)count;
    return STATUS_OK;
}
