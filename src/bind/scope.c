#include "bind/scope.h"

#include "bind/value/row.h"

const Expression *field_value(Arena *arena, const Field *field) {
    return field->row ? field->row : expression_column(arena, field->column);
}

Status scope_note_named(Binder *binder, Column column) {
    TableUses *uses = binder->environment->uses;
    return uses ? column_set_add(binder->arena, &uses->named, column.id) : STATUS_OK;
}

static Status note_columns(Binder *binder, const Level *level, const Expression *value,
                           Position position) {
    if (value->kind == EXPRESSION_COLUMN) {
        TRY(scope_note_named(binder, value->column));
        Reference reference = {value->column, level->depth, false, position};
        return LIST_APPEND(binder->arena, &binder->references, reference);
    }
    LIST_EACH (child, value->children) TRY(note_columns(binder, level, *child, position));
    return STATUS_OK;
}

static const Expression *read_field(Binder *binder, const Level *level, const Field *field,
                                    Position position) {
    const Expression *value = field->row;
    if (!value) {
        value = expression_new(binder->arena, (Expression){.kind = EXPRESSION_COLUMN,
                                                           .position = position,
                                                           .type = field->column.type,
                                                           .column = field->column});
    }
    return value && note_columns(binder, level, value, position) == STATUS_OK ? value : NULL;
}

typedef struct FieldIndex {
    FieldList fields;
    HashIndex names;
} FieldIndex;

static uint64_t hash_name(const char *name) { return hash_bytes(name, strlen(name)); }

// Ranges are passed by value, so an index is known by the fields that it is of.
static Status index_fields(Binder *binder, FieldList fields, HashIndex *names) {
    LIST_EACH (known, binder->field_indexes) {
        *names = known->names;
        if (known->fields.items == fields.items && known->fields.count == fields.count)
            return STATUS_OK;
    }
    *names = (HashIndex){0};
    LIST_EACH (field, fields) TRY(hash_index_add(binder->arena, names, hash_name(field->name)));
    return LIST_APPEND(binder->arena, &binder->field_indexes, (FieldIndex){fields, *names});
}

static Status match_field(Binder *binder, const Field *field, const char *name,
                          const Field **found) {
    if (field->name[0] != name[0] || !name_equal(field->name, name)) return STATUS_OK;
    if (*found) {
        return bind_error(binder, 0, SQLSTATE_AMBIGUOUS_COLUMN,
                          "column reference \"%s\" is ambiguous", name);
    }
    *found = field;
    return STATUS_OK;
}

// Leaves `*found` alone if the range has no such field.
static Status find_field(Binder *binder, const Range *range, const char *name,
                         const Field **found) {
    enum { FEW_FIELDS = 200 };
    if (range->fields.count <= FEW_FIELDS) {
        LIST_EACH (field, range->fields) TRY(match_field(binder, field, name, found));
        return STATUS_OK;
    }
    HashIndex names;
    TRY(index_fields(binder, range->fields, &names));
    HASH_INDEX_EACH (search, &names, hash_name(name))
        TRY(match_field(binder, &range->fields.items[search.item], name, found));
    return STATUS_OK;
}

bool scope_has_column(const Level *level, const char *name) {
    LIST_EACH (range, level->ranges) {
        if (range->hides_fields) continue;
        LIST_EACH (field, range->fields) {
            if (name_equal(field->name, name)) return true;
        }
    }
    return false;
}

typedef struct {
    const Level *level;
    const Range *range; // NULL if there is none.
} RangePlace;

static Status find_range(Binder *binder, NameList qualifiers, RangePlace *place) {
    const char *name = qualifiers.items[qualifiers.count - 1];
    const char *schema = qualifiers.count > 1 ? qualifiers.items[qualifiers.count - 2] : NULL;
    *place = (RangePlace){0};
    for (const Level *level = binder->level; level && !place->range; level = level->parent) {
        LIST_EACH (range, level->ranges) {
            if (!range->name || !name_equal(range->name, name)) continue;
            if (schema && !(range->schema && name_equal(range->schema, schema))) continue;
            if (place->range) {
                return bind_error(binder, 0, SQLSTATE_AMBIGUOUS_ALIAS,
                                  "table reference \"%s\" is ambiguous", name);
            }
            *place = (RangePlace){level, range};
        }
    }
    return STATUS_OK;
}

static Status require_range(Binder *binder, NameList qualifiers, RangePlace *place) {
    if (qualifiers.count > 3) {
        return bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                          "improper qualified name (too many dotted names)");
    }
    TRY(find_range(binder, qualifiers, place));
    if (place->range) return STATUS_OK;

    const char *name = qualifiers.items[qualifiers.count - 1];
    Suggestion suggestion = {.wanted = name};
    for (const Level *level = binder->level; level; level = level->parent) {
        LIST_EACH (range, level->ranges) {
            if (!range->name) continue;
            if (range->relation && name_equal(range->relation->name, name)) {
                bind_error(binder, 0, SQLSTATE_UNDEFINED_TABLE,
                           "invalid reference to FROM-clause entry for table \"%s\"", name);
                return error_hint(binder->error,
                                  "Perhaps you meant to reference the table alias \"%s\".",
                                  range->name);
            }
            suggestion_consider(&suggestion, range->name);
        }
    }
    bind_error(binder, 0, SQLSTATE_UNDEFINED_TABLE, "missing FROM-clause entry for table \"%s\"",
               name);
    if (suggestion.best) error_hint(binder->error, "Perhaps you meant \"%s\".", suggestion.best);
    return STATUS_FAILED;
}

static void suggest_column(Binder *binder, const char *name) {
    Suggestion suggestion = {.wanted = name};
    const char *qualifier = NULL;
    for (const Level *level = binder->level; level; level = level->parent) {
        LIST_EACH (range, level->ranges) {
            const char *earlier = suggestion.best;
            LIST_EACH (field, range->fields) suggestion_consider(&suggestion, field->name);
            if (suggestion.best != earlier) qualifier = range->name;
        }
    }
    if (!suggestion.best) return;
    error_hint(binder->error, "Perhaps you meant to reference the column \"%s%s%s\".",
               qualifier ? qualifier : "", qualifier ? "." : "", suggestion.best);
}

static const Expression *read_whole_row(Binder *binder, RangePlace place, Position position) {
    const Range *range = place.range;
    if (range->is_scalar) return read_field(binder, place.level, range->fields.items, position);
    if (range->is_padded && !binder->tracks_presence)
        binder->tracks_presence = binder->must_repeat = true;

    OutputList fields = {0};
    LIST_EACH (field, range->fields) {
        Output output = {field->name, read_field(binder, place.level, field, position)};
        if (!output.value || LIST_APPEND(binder->arena, &fields, output) != STATUS_OK) return NULL;
    }
    const Expression *presence =
        range->presence.id
            ? read_field(binder, place.level, &(Field){.column = range->presence}, position)
            : expression_boolean(binder->arena, true);
    return row_value_new(binder, presence, fields, false);
}

static bool is_system_column(const char *name) {
    static const char *const names[] = {"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (name_equal(name, names[i])) return true;
    }
    return false;
}

static const Expression *read_system_column(Binder *binder, RangePlace place, const char *name,
                                            Position position) {
    bool is_table_id = name_equal(name, "tableoid");
    if (is_table_id && place.range->table_id.id)
        return read_field(binder, place.level, &(Field){.column = place.range->table_id}, position);
    if (!is_table_id || (binder->tracks_tables && !binder->must_repeat) || !binder->statement) {
        return bind_refuse(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                           "system column \"%s\" is not supported here", name);
    }
    binder->tracks_tables = binder->must_repeat = true;
    return expression_null(binder->arena, type_of_alias(ALIAS_OID));
}

static const Expression *bind_unqualified(Binder *binder, const Syntax *syntax) {
    const char *name = syntax->names.items[0];
    for (const Level *level = binder->level; level; level = level->parent) {
        const Field *field = NULL;
        LIST_EACH (range, level->ranges) {
            if (!range->hides_fields && find_field(binder, range, name, &field) != STATUS_OK)
                return NULL;
        }
        if (field) return read_field(binder, level, field, syntax->position);
        if (level != binder->level) continue;
        LIST_EACH (alias, level->aliases) {
            if (name_equal(alias->name, name)) return alias->value;
        }
    }
    RangePlace place;
    if (find_range(binder, syntax->names, &place) != STATUS_OK) return NULL;
    if (place.range) return read_whole_row(binder, place, syntax->position);
    place = (RangePlace){binder->level, binder->level->ranges.items};
    if (place.level->ranges.count == 1 && place.range->relation && is_system_column(name))
        return read_system_column(binder, place, name, syntax->position);
    bind_error(binder, 0, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
    suggest_column(binder, name);
    return NULL;
}

static const Expression *bind_qualified(Binder *binder, const Syntax *syntax) {
    NameList qualifiers = {.items = syntax->names.items, .count = syntax->names.count - 1};
    const char *name = syntax->names.items[qualifiers.count];
    RangePlace place;
    const Field *field = NULL;
    if (require_range(binder, qualifiers, &place) != STATUS_OK) return NULL;
    if (find_field(binder, place.range, name, &field) != STATUS_OK) return NULL;
    if (field) return read_field(binder, place.level, field, syntax->position);
    if (place.range->relation && is_system_column(name))
        return read_system_column(binder, place, name, syntax->position);
    bind_error(binder, 0, SQLSTATE_UNDEFINED_COLUMN, "column %s.%s does not exist",
               place.range->name, name);
    suggest_column(binder, name);
    return NULL;
}

const Expression *scope_bind_column(Binder *binder, const Syntax *syntax) {
    return syntax->names.count == 1 ? bind_unqualified(binder, syntax)
                                    : bind_qualified(binder, syntax);
}

const Expression *scope_bind_whole_row(Binder *binder, const Syntax *syntax) {
    if (syntax->names.count == 0)
        return bind_refuse(binder, 0, SQLSTATE_SYNTAX_ERROR, "\"*\" is not allowed here");
    RangePlace place;
    if (require_range(binder, syntax->names, &place) != STATUS_OK) return NULL;
    return read_whole_row(binder, place, syntax->position);
}

static Status expand_range(Binder *binder, RangePlace place, Position position,
                           OutputList *outputs) {
    LIST_EACH (field, place.range->fields) {
        Output output = {field->name, read_field(binder, place.level, field, position)};
        TRY(ALLOCATED(output.value));
        TRY(LIST_APPEND(binder->arena, outputs, output));
    }
    return STATUS_OK;
}

Status scope_expand_star(Binder *binder, const Syntax *syntax, OutputList *outputs) {
    RangePlace place = {binder->level};
    if (syntax->names.count > 0) {
        if (require_range(binder, syntax->names, &place) != STATUS_OK)
            return binder_locate(binder, syntax->position);
        return expand_range(binder, place, syntax->position, outputs);
    }
    if (place.level->ranges.count == 0) {
        return bind_error(binder, syntax->position, SQLSTATE_SYNTAX_ERROR,
                          "SELECT * with no tables specified is not valid");
    }
    LIST_EACH (range, place.level->ranges) {
        place.range = range;
        if (!range->hides_fields) TRY(expand_range(binder, place, syntax->position, outputs));
    }
    return STATUS_OK;
}

static bool is_visible(const Binder *binder, const ColumnDefinition *column) {
    return !column->is_hidden && (!binder->defined_at || column->added_at <= binder->defined_at);
}

Status scope_table_range(Binder *binder, const Relation *relation, ColumnList columns,
                         const char *alias, Range *range) {
    uint32_t count = relation->columns.count;
    while (count > 0 && !is_visible(binder, &relation->columns.items[count - 1])) count--;
    *range = (Range){.name = alias ? alias : relation->name,
                     .schema = alias ? NULL : relation->schema,
                     .fields = {.count = count},
                     .relation = relation};
    TRY(ARENA_TAKE(binder->arena, range->fields.items, count));
    for (uint32_t i = 0; i < count; i++)
        range->fields.items[i] = (Field){relation->columns.items[i].name, columns.items[i]};
    return STATUS_OK;
}

Status scope_rename_fields(Binder *binder, FieldList *fields, NameList names, const char *kind,
                           const char *name) {
    if (names.count == 0) return STATUS_OK;
    if (names.count > fields->count) {
        return bind_error(binder, 0, SQLSTATE_INVALID_COLUMN_REFERENCE,
                          "%s \"%s\" has %u columns available but %u columns specified", kind, name,
                          fields->count, names.count);
    }
    TRY(LIST_UNSHARE(binder->arena, fields));
    for (uint32_t i = 0; i < names.count; i++) fields->items[i].name = names.items[i];
    return STATUS_OK;
}

// Tables of one name from different schemas can stand together.
static bool ranges_collide(const Range *a, const Range *b) {
    if (!a->name || !b->name || !name_equal(a->name, b->name)) return false;
    return !a->schema || !b->schema || name_equal(a->schema, b->schema);
}

Status scope_add_ranges(Binder *binder, RangeList *ranges, RangeList more) {
    LIST_EACH (added, more) {
        LIST_EACH (range, *ranges) {
            if (!ranges_collide(range, added)) continue;
            return bind_error(binder, 0, SQLSTATE_DUPLICATE_ALIAS,
                              "table name \"%s\" specified more than once", added->name);
        }
    }
    return LIST_EXTEND(binder->arena, ranges, more);
}

Status scope_settle_references(Binder *binder, uint32_t start) {
    ReferenceList *references = &binder->references;
    ColumnSet seen = {0};
    uint32_t kept = start;
    for (uint32_t i = start; i < references->count; i++) {
        Reference reference = references->items[i];
        if (!binder->level || reference.depth > binder->level->depth) continue;
        if (column_set_contains(seen, reference.column.id)) continue;
        TRY(column_set_add(binder->arena, &seen, reference.column.id));
        references->items[kept++] = reference;
    }
    // Nothing else shares this list, so its dropped entries' room can be used again.
    references->count = kept;
    if (references->room) references->room->next = (const char *)(references->items + kept);
    return STATUS_OK;
}

bool scope_has_read(const Binder *binder, uint32_t start, ColumnList columns) {
    for (uint32_t i = start; i < binder->references.count; i++) {
        if (column_list_find(columns, binder->references.items[i].column.id) >= 0) return true;
    }
    return false;
}
