// Lets one-row writes that differ only in their literals share a plan. Clients that do not prepare
// send many such writes, and planning one costs more than running it.
// A shape is the statement's text with parameters for its literals. Only shapes in which a
// parameter means just what its literal would, and whose plan no value could improve, are kept.
// Whenever one would have to be compiled again, it becomes the statement that was written.
#include "api/command/command.h"
#include "data/compare.h"
#include "data/numeric.h"
#include "expression/evaluate.h"
#include "plan/walk.h"
#include "syntax/lexer.h"
#include "syntax/parser.h"

enum {
    SLOT_COUNT = 32,
    MAX_LITERALS = 64,
    MAX_TEXT_SIZE = 4096,
    SMALL_TABLE_ROWS = 256,
    RETRY_INTERVAL = 256, // A shape that was refused may suit later, as its table grows.
};

typedef struct ShapeSlot {
    uint64_t hash;
    uint32_t sighting_count;
    Buffer key;
    Buffer written;              // The text that the statement stands for, while it is lent.
    FreshetStatement *statement; // NULL until the shape has been seen twice.
    // The parts that the written statement would compute while it is compiled, and that can fail.
    const Program *constants;
    bool is_lent;
} ShapeSlot;

typedef struct {
    Buffer *key; // The shape's text, then the literals' types.
    size_t shape_size, written_size;
    uint32_t count;
    Text literals[MAX_LITERALS];
    Type types[MAX_LITERALS];
} Shape;

static Text token_text(Text sql, Lexeme token) {
    return (Text){sql.data + token.start, token.end - token.start};
}

// The type that the binder would give the token, unless it is to stay in the shape.
static bool find_literal_type(Text text, TokenKind kind, TokenKind previous, Type *type) {
    enum { INTEGER_DIGITS = 9 };
    *type = type_of(kind == TOKEN_STRING ? TYPE_UNKNOWN : TYPE_INTEGER);
    // After a word it may be DATE '...'. Other quoting would need decoding.
    if (kind == TOKEN_STRING)
        return previous != TOKEN_WORD && text.data[0] == '\'' &&
               !memchr(text.data + 1, '\'', text.size - 2);
    for (size_t i = 0; i < text.size; i++) {
        if (!ascii_is_digit(text.data[i]) && text.data[i] != '.') return false;
    }
    return kind == TOKEN_INTEGER ? text.size <= INTEGER_DIGITS
                                 : kind == TOKEN_NUMBER && numeric_type_of_text(text, type);
}

static bool read_shape(Text sql, Shape *shape) {
    Lexeme token = lexer_scan(sql, 0);
    Text verb = token_text(sql, token);
    if (!text_equal_ignoring_case(verb, "insert") && !text_equal_ignoring_case(verb, "update") &&
        !text_equal_ignoring_case(verb, "delete"))
        return false;
    size_t copied = token.start;
    for (TokenKind previous = TOKEN_END; token.kind != TOKEN_END && sql.data[token.start] != ';';
         previous = token.kind, token = lexer_scan(sql, token.end)) {
        Text text = token_text(sql, token);
        if (token.end > MAX_TEXT_SIZE || shape->count == MAX_LITERALS ||
            token.kind == TOKEN_PARAMETER || text.data[0] == '?')
            return false;
        if (!find_literal_type(text, token.kind, previous, &shape->types[shape->count])) continue;
        shape->literals[shape->count++] =
            token.kind == TOKEN_STRING ? (Text){text.data + 1, text.size - 2} : text;
        buffer_append(shape->key, sql.data + copied, token.start - copied);
        buffer_print(shape->key, " ? ");
        copied = token.end;
    }
    buffer_append(shape->key, sql.data + copied, token.start - copied);
    shape->shape_size = shape->key->size;
    shape->written_size = token.end;
    buffer_append(shape->key, shape->types, shape->count * sizeof(Type));
    return shape->count > 0 && !shape->key->has_failed && token.end <= MAX_TEXT_SIZE &&
           text_valid_utf8_prefix((Text){sql.data, token.end}) == token.end;
}

// Elsewhere, as in a division or a function's argument, a literal's digits can decide a type.
static bool is_plain_value(const Syntax *value) {
    if (!value) return true;
    bool is_arithmetic = value->kind == SYNTAX_OPERATOR && strlen(value->name) == 1 &&
                         strchr("=+-*", value->name[0]);
    if (is_arithmetic || value->kind == SYNTAX_AND) {
        LIST_EACH (argument, value->arguments) {
            if (!is_plain_value(*argument)) return false;
        }
        return true;
    }
    if (value->kind == SYNTAX_CAST) return value->arguments.items[0]->kind == SYNTAX_STRING;
    return value->kind <= SYNTAX_COLUMN ||
           (value->kind == SYNTAX_CALL && value->arguments.count == 0);
}

static bool is_plain_write(const SyntaxQuery *query) {
    const SyntaxWrite *write = &query->write;
    const SyntaxQuery *source = write->source;
    if (write->returning.count > 0 || write->conflict || write->from.count > 0) return false;
    LIST_EACH (assignment, write->assignments) {
        if (!is_plain_value(assignment->value)) return false;
    }
    if (!source) return is_plain_value(write->where);
    if (source->kind != SYNTAX_QUERY_VALUES || source->rows.count != 1 || source->ctes.count > 0 ||
        source->order_by.count > 0 || source->limit || source->offset)
        return false;
    LIST_EACH (value, source->rows.items[0]) {
        if (!is_plain_value(*value)) return false;
    }
    return true;
}

static bool may_read_many_rows(const Plan *plan, void *state) {
    if (plan->kind != PLAN_SCAN && plan->kind != PLAN_INDEX_SCAN) return false;
    const ScanNode *scan = &plan->scan;
    if (!scan->relation->table) return true;
    bool is_lookup = plan->kind == PLAN_INDEX_SCAN && scan->index->layout.is_unique &&
                     scan->ranges.count == 1 &&
                     scan->ranges.items[0].equal.count == scan->index->layout.keys.count;
    return !is_lookup && table_row_count(scan->relation->table) > SMALL_TABLE_ROWS;
}

// A string that is read as a type with a scale or a length could be rounded or cut too early.
static bool reads_strings_whole(const Shape *shape, TypeList types) {
    for (uint32_t i = 0; i < shape->count; i++) {
        Type type = types.items[i];
        if (shape->types[i].kind == TYPE_UNKNOWN &&
            (type.kind == TYPE_NUMERIC || type.kind == TYPE_ARRAY || type.length > 0))
            return false;
    }
    return true;
}

typedef struct {
    Arena *arena;
    ExpressionList found;
} ConstantSearch;

static WalkStep note_constant(const Expression *expression, void *state) {
    ConstantSearch *search = state;
    if (!expression_find(expression, EXPRESSION_PARAMETER) || !expression_can_fail(expression))
        return WALK_SKIP_CHILDREN;
    if (expression_find(expression, EXPRESSION_COLUMN) ||
        expression_volatility(expression) == VOLATILITY_VOLATILE)
        return WALK_CONTINUE;
    return LIST_APPEND(search->arena, &search->found, expression) == STATUS_OK ? WALK_SKIP_CHILDREN
                                                                               : WALK_STOP;
}

static Status note_constants(Arena *arena, const Expression **expression, void *search) {
    return expression_walk(*expression, note_constant, search) ? STATUS_FAILED : STATUS_OK;
}

static Status compile_constants(FreshetStatement *statement, const Program **program) {
    ConstantSearch search = {&statement->plan_arena};
    const Plan *plan = statement->compiled.bound.root.plan;
    *program = NULL;
    TRY(plan_rewrite_tree(&plan, &(NodeVisitor){search.arena, &search, note_constants}));
    if (search.found.count > MAX_LITERALS) return STATUS_FAILED;
    return search.found.count > 0
               ? program_compile(search.arena, search.found, (ColumnList){0}, program)
               : STATUS_OK;
}

// Any failure is left for the written statement to meet and report.
static FreshetStatement *compile_shape(FreshetConnection *connection, Shape *shape,
                                       const Program **constants) {
    FreshetStatement *statement;
    Text text = {arena_copy(&connection->call_arena, shape->key->data, shape->shape_size),
                 shape->shape_size};
    if (!text.data ||
        statement_from_text(connection, text, &(size_t){0}, (TypeList){shape->types, shape->count},
                            &statement) != STATUS_OK)
        return NULL;
    bool was_open = connection->block.is_open;
    block_open(connection);
    bool suits = statement->parameters.types.count == shape->count &&
                 is_plain_write(statement->syntax->query) &&
                 reads_strings_whole(shape, statement->parameters.types) &&
                 block_access(connection, ACCESS_CATALOG, statement->tag) == STATUS_OK &&
                 !statement_is_stale(statement) &&
                 compile_constants(statement, constants) == STATUS_OK &&
                 query_plan(statement) == STATUS_OK &&
                 !plan_find(statement->compiled.bound.root.plan, may_read_many_rows, NULL);
    if (!was_open) block_rollback(connection);
    if (suits) return statement;
    freshet_finalize(statement);
    return NULL;
}

static Status lend(ShapeSlot *slot, const Shape *shape, Text sql) {
    FreshetStatement *statement = slot->statement;
    for (uint32_t i = 0; i < shape->count; i++) {
        Value value = {.int128 = 0};
        TRY(parameter_parse(&statement->connection->call_arena,
                            statement->parameters.types.items[i], shape->literals[i], &value));
        TRY(parameter_store(statement, i, value));
    }
    Vector results[MAX_LITERALS];
    Evaluation evaluation = {&statement->connection->call_arena, statement->parameters.values};
    if (slot->constants)
        TRY(program_evaluate(slot->constants, &evaluation, &(Batch){.row_count = 1}, results));
    slot->written.size = 0;
    slot->written.has_failed = false;
    buffer_append(&slot->written, sql.data, shape->written_size);
    TRY(buffer_status(&slot->written));
    slot->is_lent = true;
    return STATUS_OK;
}

static void empty_slot(ShapeSlot *slot) {
    if (slot->statement) slot->statement->shape = NULL;
    freshet_finalize(slot->statement);
    buffer_release(&slot->key);
    buffer_release(&slot->written);
    *slot = (ShapeSlot){0};
}

static ShapeSlot *find_slot(FreshetConnection *connection, Text key) {
    Context *context = &connection->context;
    if (!connection->shapes && HEAP_NEW(context, connection->shapes, SLOT_COUNT) != STATUS_OK)
        return NULL;
    uint64_t hash = hash_bytes(key.data, key.size);
    ShapeSlot *first = &connection->shapes[hash % SLOT_COUNT],
              *second = &connection->shapes[hash / SLOT_COUNT % SLOT_COUNT];
    ShapeSlot *slot = first->hash == hash || (second->hash != hash &&
                                              first->sighting_count <= second->sighting_count)
                          ? first
                          : second;
    if (slot->is_lent) return NULL;
    if (text_equal(buffer_text(&slot->key), key)) return slot;
    empty_slot(slot);
    *slot = (ShapeSlot){hash, .key.context = context, .written.context = context};
    buffer_append(&slot->key, key.data, key.size);
    return slot;
}

FreshetStatement *shape_borrow(FreshetConnection *connection, Text sql, size_t *size) {
    Shape shape;
    shape.key = connection_text(connection);
    shape.count = 0;
    if (!setting_number(&connection->settings, SETTING_PLAN_CACHE) || !read_shape(sql, &shape))
        return NULL;
    ShapeSlot *slot = find_slot(connection, buffer_text(shape.key));
    if (!slot) return NULL;
    if (++slot->sighting_count % RETRY_INTERVAL == 2 && !slot->statement &&
        (slot->statement = compile_shape(connection, &shape, &slot->constants)))
        slot->statement->shape = slot;
    bool is_lent = slot->statement && lend(slot, &shape, sql) == STATUS_OK;
    if (connection->call_arena.size > 0) arena_reset(&connection->call_arena);
    *size = shape.written_size;
    return is_lent ? slot->statement : NULL;
}

// The two texts have the same number of tokens.
void shape_place_error(const FreshetStatement *statement) {
    Position *position = &statement->connection->error.position;
    Text key = buffer_text(&statement->shape->key),
         written = buffer_text(&statement->shape->written);
    Lexeme ours = lexer_scan(key, 0), theirs = lexer_scan(written, 0);
    while (ours.end < *position && theirs.kind != TOKEN_END) {
        ours = lexer_scan(key, ours.end);
        theirs = lexer_scan(written, theirs.end);
    }
    if (*position > 0) *position = (Position)theirs.start + 1;
}

void shape_return(FreshetStatement *statement) {
    statement->shape->is_lent = false;
    statement->changed_rows = -1;
    statement->row_count = 0;
}

Status shape_abandon(FreshetStatement *statement) {
    ShapeSlot *slot = statement->shape;
    const SyntaxStatement *written;
    TRY(parse_statement(&statement->syntax_arena, buffer_text(&slot->written), &(size_t){0},
                        &written));
    parameters_release(statement);
    statement->syntax = written;
    statement->shape = NULL;
    slot->statement = NULL;
    empty_slot(slot);
    return STATUS_OK;
}

void shapes_forget(FreshetConnection *connection) {
    for (size_t i = 0; connection->shapes && i < SLOT_COUNT; i++)
        empty_slot(&connection->shapes[i]);
    memory_free(connection->shapes);
    connection->shapes = NULL;
}
