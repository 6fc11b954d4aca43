// The stored form of an expression: its kind, type and children, then what its kind adds.
// Decoding checks all that the evaluator relies on, since files and peers can be wrong.
#include "data/text_form.h"
#include "expression/expression.h"

static void encode_scope(Buffer *buffer, MatchScope scope) {
    buffer_append_varint(buffer, (uint64_t)scope.variable << 1 | scope.is_final);
}

static void encode_flags(Buffer *buffer, bool first, bool second) {
    buffer_append_byte(buffer, (char)(first | second << 1));
}

// In the binary form, whose reader checks it.
static void encode_constant(Buffer *buffer, Type type, const Value *value) {
    buffer_append_byte(buffer, (char)value->is_null);
    if (value->is_null) return;
    if (!type_is_string(type)) {
        buffer_append(buffer, value, type_width(type));
        return;
    }
    Buffer form = {.context = buffer->context};
    binary_form_print(&form, type, value);
    buffer_append_counted(buffer, buffer_text(&form));
    buffer->has_failed |= form.has_failed;
    buffer_release(&form);
}

static void encode_aggregate(Buffer *buffer, const Expression *call) {
    encode_flags(buffer, call->aggregate.is_distinct, call->aggregate.has_filter);
    encode_scope(buffer, call->aggregate.scope);
    buffer_append_varint(buffer, call->aggregate.order_count);
    for (uint32_t i = 0; i < call->aggregate.order_count; i++) {
        Direction direction = call->aggregate.directions[i];
        encode_flags(buffer, direction.is_descending, direction.nulls_first);
    }
}

static bool names_function(ExpressionKind kind) {
    return kind == EXPRESSION_CALL || kind == EXPRESSION_AGGREGATE || kind == EXPRESSION_WINDOW;
}

void expression_encode(Buffer *buffer, const Expression *expression) {
    buffer_append_byte(buffer, (char)expression->kind);
    buffer_append(buffer, &expression->type, sizeof expression->type);
    buffer_append_varint(buffer, expression->children.count);
    LIST_EACH (child, expression->children) expression_encode(buffer, *child);
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        encode_constant(buffer, expression->type, &expression->constant);
        break;
    case EXPRESSION_COLUMN:
        buffer_append_varint(buffer, expression->column.id);
        buffer_append_counted(buffer,
                              text_of(expression->column.name ? expression->column.name : ""));
        break;
    case EXPRESSION_PARAMETER: buffer_append_varint(buffer, expression->parameter); break;
    case EXPRESSION_CAST: buffer_append_byte(buffer, (char)expression->cast); break;
    case EXPRESSION_COMPARE: buffer_append_byte(buffer, (char)expression->comparison); break;
    case EXPRESSION_AGGREGATE: encode_aggregate(buffer, expression); break;
    case EXPRESSION_WINDOW: encode_flags(buffer, expression->window.ignores_nulls, false); break;
    case EXPRESSION_NAVIGATION:
        encode_scope(buffer, expression->navigation.scope);
        encode_flags(buffer, expression->navigation.is_from_first,
                     expression->navigation.is_forward);
        break;
    default: break;
    }
    if (names_function(expression->kind))
        buffer_append_counted(buffer, text_of(expression->function->name));
}

static Status require(Arena *arena, bool condition) {
    if (condition) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                     "a stored expression is malformed");
}

static MatchScope decode_scope(Reader *reader) {
    uint64_t number = reader_varint(reader);
    return (MatchScope){(uint32_t)(number >> 1), number & 1};
}

static void decode_flags(Reader *reader, bool *first, bool *second) {
    uint8_t flags = reader_byte(reader);
    *first = flags & 1;
    *second = flags >> 1 & 1;
}

static Status decode_name(Arena *arena, Reader *reader, const char **name) {
    Text text = reader_counted(reader);
    return ALLOCATED(*name = arena_copy_text(arena, text.data, text.size));
}

static Status decode_constant(Arena *arena, Reader *reader, Type type, Value *value) {
    value->is_null = reader_byte(reader) != 0;
    if (value->is_null) return STATUS_OK;
    if (!type_is_string(type)) {
        reader_read(reader, value, type_width(type));
        return require(arena, type.kind != TYPE_BOOLEAN || value->boolean <= 1);
    }
    TRY(binary_form_parse(arena, type, reader_counted(reader), value));
    return value_keep(arena, type, value);
}

static Status decode_aggregate(Arena *arena, Reader *reader, Expression *call) {
    decode_flags(reader, &call->aggregate.is_distinct, &call->aggregate.has_filter);
    call->aggregate.scope = decode_scope(reader);
    uint64_t order_count = reader_varint(reader);
    uint32_t count = call->children.count;
    TRY(require(arena, order_count <= count && order_count + call->aggregate.has_filter <= count));
    TRY(require(arena, !call->aggregate.has_filter ||
                           call->children.items[count - 1]->type.kind == TYPE_BOOLEAN));
    Direction *directions;
    TRY(ARENA_NEW(arena, directions, order_count));
    for (uint32_t i = 0; i < order_count; i++)
        decode_flags(reader, &directions[i].is_descending, &directions[i].nulls_first);
    call->aggregate.directions = directions;
    call->aggregate.order_count = (uint32_t)order_count;
    call->aggregate.argument_count = count - (uint32_t)order_count - call->aggregate.has_filter;
    return STATUS_OK;
}

static Status decode_function(Arena *arena, Reader *reader, Expression *call) {
    bool is_aggregate = call->kind == EXPRESSION_AGGREGATE;
    const char *name;
    TypeList types;
    Resolution resolution;
    TRY(decode_name(arena, reader, &name));
    TRY(require(arena, name[0] != '\0'));
    TRY(LIST_NEW(arena, &types,
                 is_aggregate ? call->aggregate.argument_count : call->children.count));
    for (uint32_t i = 0; i < types.count; i++) types.items[i] = call->children.items[i]->type;
    TRY(function_resolve(arena, name, types, NULL, &resolution));
    for (uint32_t i = 0; i < types.count; i++)
        TRY(require(arena, type_same_representation(types.items[i], resolution.argument_types[i])));
    call->function = resolution.function;
    // A scalar function's scale may follow from its constants, and its kernel reads it from the
    // call.
    bool is_scaled = call->function->kind == FUNCTION_SCALAR && call->function->refine &&
                     call->type.kind == TYPE_NUMERIC && resolution.result_type.kind == TYPE_NUMERIC;
    return require(
        arena, is_aggregate == (call->function->kind == FUNCTION_AGGREGATE) &&
                   (call->kind == EXPRESSION_WINDOW) == (call->function->kind == FUNCTION_WINDOW) &&
                   (is_scaled || type_same_representation(call->type, resolution.result_type)));
}

static bool all_are_like(ExpressionList operands, Type type) {
    LIST_EACH (operand, operands) {
        if (!type_same_representation((*operand)->type, type)) return false;
    }
    return true;
}

static bool is_well_formed_case(const Expression *expression) {
    ExpressionList operands = expression->children;
    for (uint32_t i = 0; i < operands.count; i++) {
        Type type = i % 2 == 0 && i + 1 < operands.count ? type_of(TYPE_BOOLEAN) : expression->type;
        if (!type_same_representation(operands.items[i]->type, type)) return false;
    }
    return operands.count % 2 == 1;
}

static bool is_well_formed(const Expression *expression) {
    ExpressionList operands = expression->children;
    bool is_test = expression->type.kind == TYPE_BOOLEAN && operands.count > 0;
    switch (expression->kind) {
    case EXPRESSION_CALL:
    case EXPRESSION_AGGREGATE:
    case EXPRESSION_WINDOW: return true;
    case EXPRESSION_CAST: return operands.count == 1 && expression->cast <= CAST_EXPLICIT;
    case EXPRESSION_COMPARE:
        return is_test && operands.count == 2 && expression->comparison <= COMPARE_DISTINCT &&
               all_are_like(operands, operands.items[0]->type);
    case EXPRESSION_AND:
    case EXPRESSION_OR: return is_test && all_are_like(operands, expression->type);
    case EXPRESSION_NOT:
        return is_test && operands.count == 1 && all_are_like(operands, expression->type);
    case EXPRESSION_IS_NULL: return is_test && operands.count == 1;
    case EXPRESSION_CASE: return is_well_formed_case(expression);
    case EXPRESSION_COALESCE: return operands.count > 0 && all_are_like(operands, expression->type);
    case EXPRESSION_IN: return is_test && all_are_like(operands, operands.items[0]->type);
    case EXPRESSION_NAVIGATION:
        return operands.count == 3 &&
               type_same_representation(operands.items[0]->type, expression->type) &&
               operands.items[1]->type.kind == TYPE_BIGINT &&
               operands.items[2]->type.kind == TYPE_BIGINT;
    default: return operands.count == 0 && expression->kind <= EXPRESSION_MATCH_NUMBER;
    }
}

static Status decode_details(Arena *arena, Reader *reader, Expression *node) {
    bool unused;
    switch (node->kind) {
    case EXPRESSION_CONSTANT: return decode_constant(arena, reader, node->type, &node->constant);
    case EXPRESSION_COLUMN:
        node->column = (Column){(ColumnId)reader_varint(reader), node->type};
        return decode_name(arena, reader, &node->column.name);
    case EXPRESSION_PARAMETER: node->parameter = (uint32_t)reader_varint(reader); break;
    case EXPRESSION_CAST: node->cast = reader_byte(reader); break;
    case EXPRESSION_COMPARE: node->comparison = reader_byte(reader); break;
    case EXPRESSION_AGGREGATE: return decode_aggregate(arena, reader, node);
    case EXPRESSION_WINDOW: decode_flags(reader, &node->window.ignores_nulls, &unused); break;
    case EXPRESSION_NAVIGATION:
        node->navigation.scope = decode_scope(reader);
        decode_flags(reader, &node->navigation.is_from_first, &node->navigation.is_forward);
        break;
    default: break;
    }
    return STATUS_OK;
}

Status expression_decode(Arena *arena, Reader *reader, const Expression **expression) {
    Expression *node;
    TRY(context_check_stack(arena->context));
    TRY(ARENA_NEW(arena, node, 1));
    node->kind = reader_byte(reader);
    reader_read(reader, &node->type, sizeof node->type);
    uint64_t count = reader_varint(reader);
    TRY(require(arena, !reader->has_failed && type_is_valid(node->type)));
    for (uint64_t i = 0; i < count; i++) {
        const Expression *child;
        TRY(expression_decode(arena, reader, &child));
        TRY(LIST_APPEND(arena, &node->children, child));
    }
    TRY(decode_details(arena, reader, node));
    if (names_function(node->kind)) TRY(decode_function(arena, reader, node));
    *expression = node;
    return require(arena, !reader->has_failed && is_well_formed(node));
}
