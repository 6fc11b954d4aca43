// Sequences, standing alone or behind a serial or identity column.
#include "api/define/define.h"
#include "data/text_form.h"
#include "syntax/parser.h"

static const SyntaxOption *find_option(SyntaxOptionList options, const char *name) {
    LIST_EACH (option, options) {
        if (name_equal(option->name, name)) return option;
    }
    return NULL;
}

// Leaves the number alone if the option is absent, and uses `usual` if it has no value.
static Status read_number(Definer *definer, SyntaxOptionList options, const char *name,
                          int64_t usual, int64_t *number) {
    const SyntaxOption *option = find_option(options, name);
    if (!option) return STATUS_OK;
    *number = usual;
    if (!option->value) return STATUS_OK;
    return text_form_parse(definer->arena, type_of(TYPE_BIGINT), text_of(option->value), number);
}

static int64_t type_maximum(Type type) { return INT64_MAX >> (64 - 8 * type_width(type)); }
static int64_t usual_minimum(const Sequence *sequence) {
    return sequence->increment > 0 ? 1 : -type_maximum(sequence->type) - 1;
}
static int64_t usual_maximum(const Sequence *sequence) {
    return sequence->increment > 0 ? type_maximum(sequence->type) : -1;
}

static Status read_type(Definer *definer, SyntaxOptionList options, Type *type) {
    const SyntaxOption *option = find_option(options, "as");
    if (!option) return STATUS_OK;
    SyntaxType syntax;
    TRY(parse_type_text(definer->arena, text_of(option->value), &syntax));
    TRY(bind_type(definer->error, &syntax, type));
    if (type_is_integer(*type)) return STATUS_OK;
    return error_at(definer->error, option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                    "sequence type must be smallint, integer, or bigint");
}

static const char *sequence_fault(const Sequence *sequence, bool restarts) {
    int64_t most = type_maximum(sequence->type), low = sequence->minimum, high = sequence->maximum;
    if (sequence->increment == 0) return "INCREMENT must not be zero";
    if (high > most || low < -most - 1)
        return "MINVALUE or MAXVALUE is out of range for the sequence's type";
    if (low >= high) return "MINVALUE must be less than MAXVALUE";
    if (sequence->start < low || sequence->start > high)
        return "START must lie between MINVALUE and MAXVALUE";
    if (restarts && (sequence->first_value < low || sequence->first_value > high))
        return "RESTART must lie between MINVALUE and MAXVALUE";
    return NULL;
}

static Status apply_options(Definer *definer, SyntaxOptionList options, Sequence *sequence) {
    bool is_new = sequence->counter == 0;
    bool had_usual_minimum = is_new || sequence->minimum == -type_maximum(sequence->type) - 1;
    bool had_usual_maximum = is_new || sequence->maximum == type_maximum(sequence->type);
    TRY(read_type(definer, options, &sequence->type));
    TRY(read_number(definer, options, "increment", 1, &sequence->increment));
    if (is_new || find_option(options, "as")) {
        if (had_usual_minimum) sequence->minimum = usual_minimum(sequence);
        if (had_usual_maximum) sequence->maximum = usual_maximum(sequence);
    }
    TRY(read_number(definer, options, "minvalue", usual_minimum(sequence), &sequence->minimum));
    TRY(read_number(definer, options, "maxvalue", usual_maximum(sequence), &sequence->maximum));
    if (is_new) sequence->start = sequence->increment > 0 ? sequence->minimum : sequence->maximum;
    TRY(read_number(definer, options, "start", sequence->start, &sequence->start));
    const SyntaxOption *cycle = find_option(options, "cycle");
    if (cycle) TRY(syntax_option_boolean(definer->error, cycle, &sequence->cycles));
    bool restarts = is_new || find_option(options, "restart");
    if (restarts) {
        sequence->counter = catalog_new_id(definer->catalog);
        sequence->first_value = sequence->start;
        TRY(read_number(definer, options, "restart", sequence->start, &sequence->first_value));
    }
    const char *fault = sequence_fault(sequence, restarts);
    return fault ? error_set(definer->error, SQLSTATE_INVALID_PARAMETER_VALUE, "%s", fault)
                 : STATUS_OK;
}

static Status apply_owner(Definer *definer, SyntaxOptionList options, Relation *sequence) {
    const SyntaxOption *option = find_option(options, "owned_by");
    if (!option) return STATUS_OK;
    NameList names = option->columns;
    sequence->owner = sequence->sequence.owner_column = 0;
    if (names.count == 0) return STATUS_OK;
    if (names.count < 2)
        return error_at(definer->error, option->position, SQLSTATE_SYNTAX_ERROR,
                        "OWNED BY takes table.column or NONE");
    const char **column = &names.items[names.count - 1];
    SyntaxName table = {names.count > 2 ? column[-2] : NULL, column[-1], option->position};
    const Relation *owner;
    uint32_t position;
    TRY(task_find_relation(definer->task, table, &owner));
    TRY(require_table(definer, owner));
    if (!name_equal(owner->schema, sequence->schema))
        return error_set(definer->error, SQLSTATE_OBJECT_NOT_READY,
                         "sequence must be in same schema as table it is linked to");
    TRY(find_column(definer->task, owner, *column, &position));
    sequence->owner = owner->id;
    sequence->sequence.owner_column = position + 1;
    return STATUS_OK;
}

Status create_sequence(Definer *definer, const SyntaxCreate *create) {
    NewName name;
    TRY(claim_name(definer, create->name, create->is_temporary, create->if_not_exists, &name));
    if (!name.name) return STATUS_OK;
    Relation sequence = {.kind = RELATION_SEQUENCE,
                         .schema = name.schema,
                         .name = name.name,
                         .is_temporary = name.is_temporary,
                         .sequence = {.type = type_of(TYPE_BIGINT), .increment = 1}};
    TRY(apply_options(definer, create->options, &sequence.sequence));
    TRY(apply_owner(definer, create->options, &sequence));
    return catalog_create_relation(definer->catalog, &sequence, NULL);
}

Status alter_sequence(Definer *definer, RelationId id, SyntaxOptionList options) {
    Relation sequence = *definer_relation(definer, id);
    TRY(apply_options(definer, options, &sequence.sequence));
    TRY(apply_owner(definer, options, &sequence));
    return catalog_replace_relation(definer->catalog, &sequence);
}

Status create_column_sequence(Definer *definer, const Relation *owner, uint32_t position,
                              SyntaxOptionList options, const Expression **value) {
    Arena *arena = definer->arena;
    const ColumnDefinition *column = &owner->columns.items[position];
    const char *stem = arena_format(arena, "%s_%s_seq", owner->name, column->name);
    TRY(ALLOCATED(stem));
    Relation sequence = {
        .kind = RELATION_SEQUENCE,
        .schema = owner->schema,
        .name = catalog_free_name(definer->catalog, arena, owner->schema, stem),
        .is_temporary = owner->is_temporary,
        .owner = owner->id,
        .sequence = {.type = column->type, .increment = 1, .owner_column = position + 1},
    };
    const Relation *created;
    TRY(ALLOCATED(sequence.name));
    TRY(apply_options(definer, options, &sequence.sequence));
    TRY(catalog_create_relation(definer->catalog, &sequence, &created));
    const Expression *oid =
        expression_constant(arena, type_of_alias(ALIAS_REGCLASS),
                            value_from_integer(type_of(TYPE_BIGINT), created->id));
    const Expression *next = expression_call(arena, "nextval", EXPRESSIONS(oid));
    return ALLOCATED(*value = expression_cast(arena, next, column->type, CAST_ASSIGNMENT));
}
