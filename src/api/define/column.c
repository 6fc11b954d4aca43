// A column's definition: its type, its default, and whether it may be NULL.
#include "api/define/define.h"

enum { MAX_COLUMNS = 4096 };

Status append_column(Definer *definer, Relation *relation, ColumnDefinition column) {
    if (relation->columns.count == MAX_COLUMNS)
        return error_set(definer->error, SQLSTATE_TOO_MANY_COLUMNS,
                         "tables can have at most %d columns", MAX_COLUMNS);
    if (relation_find_column(relation, column.name) >= 0)
        return error_set(definer->error, SQLSTATE_DUPLICATE_COLUMN,
                         "column \"%s\" specified more than once", column.name);
    return LIST_APPEND(definer->arena, &relation->columns, column);
}

// TYPE_UNKNOWN for a type that is not serial.
static TypeKind serial_kind(const SyntaxType *type) {
    static const struct {
        const char *name;
        TypeKind kind;
    } serials[] = {{"smallserial", TYPE_SMALLINT}, {"serial2", TYPE_SMALLINT},
                   {"serial", TYPE_INTEGER},       {"serial4", TYPE_INTEGER},
                   {"bigserial", TYPE_BIGINT},     {"serial8", TYPE_BIGINT}};
    for (size_t i = 0; type->name && !type->is_array && i < COUNT_OF(serials); i++) {
        if (name_equal(type->name, serials[i].name)) return serials[i].kind;
    }
    return TYPE_UNKNOWN;
}

static Status check_collation(Definer *definer, const SyntaxColumn *syntax) {
    const char *name = syntax->collation;
    if (!name || name_equal(name, "C") || name_equal(name, "POSIX") ||
        name_equal(name, "default") || name_equal(name, "ucs_basic"))
        return STATUS_OK;
    return error_at(definer->error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "collation \"%s\" is not supported: text sorts as in \"C\"", name);
}

Status column_from_syntax(Definer *definer, const SyntaxColumn *syntax, ColumnDefinition *column) {
    _Static_assert((int)IDENTITY_ALWAYS == (int)SYNTAX_IDENTITY_ALWAYS, "in the same order");
    TypeKind serial = serial_kind(&syntax->type);
    *column = (ColumnDefinition){
        .name = syntax->name,
        .type = type_of(serial),
        .is_not_null = syntax->is_not_null || serial || syntax->identity,
        .is_generated = syntax->is_generated,
        .identity = (Identity)syntax->identity,
    };
    if (!serial) TRY(bind_type(definer->error, &syntax->type, &column->type));
    if (column->type.kind == TYPE_UNKNOWN)
        return error_at(definer->error, syntax->position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "column \"%s\" has pseudo-type unknown", syntax->name);
    if ((serial != TYPE_UNKNOWN) + (column->identity != IDENTITY_NONE) + !!syntax->default_value >
        1)
        return error_at(definer->error, syntax->position, SQLSTATE_SYNTAX_ERROR,
                        "multiple default values specified for column \"%s\"", syntax->name);
    if (column->identity && !type_is_integer(column->type))
        return error_at(definer->error, syntax->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                        "identity column type must be smallint, integer, or bigint");
    return check_collation(definer, syntax);
}

static Status check_generation(Definer *definer, const Relation *relation,
                               const Expression *value) {
    for (uint32_t i = 0; i < relation->columns.count; i++) {
        const ColumnDefinition *column = &relation->columns.items[i];
        if (column->is_generated && expression_reads_position(value, i))
            return error_at(definer->error, value->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                            "cannot use generated column \"%s\" in column generation expression",
                            column->name);
    }
    return require_immutable(definer, value, "generation expression");
}

Status bind_column_value(Definer *definer, const Relation *relation, uint32_t position,
                         const SyntaxColumn *syntax, const Expression **value) {
    *value = NULL;
    if (syntax->identity || serial_kind(&syntax->type))
        return create_column_sequence(definer, relation, position, syntax->sequence_options, value);
    if (!syntax->default_value) return STATUS_OK;
    StandaloneRequest request = {"DEFAULT expressions", NULL,
                                 relation->columns.items[position].type};
    if (!syntax->is_generated) return definer_bind(definer, &request, syntax->default_value, value);
    request.clause = "column generation expressions";
    request.relation = relation;
    TRY(definer_bind(definer, &request, syntax->default_value, value));
    return check_generation(definer, relation, *value);
}

Status set_default(Definer *definer, RelationId id, uint32_t position, const Expression *value) {
    NumberList family;
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        Relation relation;
        TRY(definer_edit(definer, *member, &relation));
        relation.columns.items[position].default_value = value;
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}

static Status check_no_nulls(Definer *definer, const Relation *relation, uint32_t position) {
    if (relation->columns.items[position].is_not_null) return STATUS_OK;
    Arena *arena = definer->arena;
    Column column = relation_column(relation, position);
    bool has_null;
    TRY(definer_find_row(definer, relation->id,
                         expression_is_null(arena, expression_column(arena, column)), &has_null));
    if (!has_null) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_NOT_NULL_VIOLATION,
                     "column \"%s\" of relation \"%s\" contains null values", column.name,
                     relation->name);
}

static Status check_may_be_null(Definer *definer, const Relation *relation, uint32_t position) {
    const ColumnDefinition *column = &relation->columns.items[position];
    const Relation *parent = definer_relation(definer, relation->bound.parent);
    const char *reason = column->identity ? "is an identity column" : NULL;
    if (parent && parent->columns.items[position].is_not_null)
        reason = "is marked NOT NULL in parent table";
    LIST_EACH (index, relation->indexes) {
        LIST_EACH (key, index->layout.keys) {
            if (index->is_primary && expression_reads_position(key->expression, position))
                reason = "is in a primary key";
        }
    }
    if (!reason) return STATUS_OK;
    return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" %s",
                     column->name, reason);
}

Status set_not_null(Definer *definer, RelationId id, uint32_t position, bool is_not_null) {
    NumberList family;
    if (is_not_null) TRY(check_no_nulls(definer, definer_relation(definer, id), position));
    TRY(definer_family(definer, id, &family));
    LIST_EACH (member, family) {
        Relation relation;
        TRY(definer_edit(definer, *member, &relation));
        if (relation.columns.items[position].is_not_null == is_not_null) continue;
        if (!is_not_null) TRY(check_may_be_null(definer, &relation, position));
        relation.columns.items[position].is_not_null = is_not_null;
        TRY(catalog_replace_relation(definer->catalog, &relation));
    }
    return STATUS_OK;
}
