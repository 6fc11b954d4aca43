// Turns expressions into a program: finds columns, merges equal steps, and prepares constants.
#include "expression/bisect.h"
#include "expression/node.h"
#include "expression/operands.h"
#include "expression/program.h"
#include "function/narrowing.h"

enum { STRING_COST = 4, ROW_KERNEL_COST = 16, GREATEST_COST = 1 << 20, MANY_MEMOS = 16 };

typedef struct {
    Arena *arena;
    Program *program;
    ColumnList input;
    Step **table; // Open addressing, by hash.
    size_t capacity, step_count;
    uint32_t last_input;
} Compiler;

static bool steps_match(const Step *a, const Step *b) {
    return a->hash == b->hash && expression_node_equal(&a->expression, &b->expression) &&
           a->operand_count == b->operand_count &&
           (a->operand_count == 0 ||
            memcmp(a->operands, b->operands, a->operand_count * sizeof *a->operands) == 0);
}

static Step **find_place(const Compiler *compiler, const Step *step) {
    size_t place = step->hash >> 32;
    for (;; place++) {
        Step **entry = &compiler->table[place & (compiler->capacity - 1)];
        if (!*entry || steps_match(*entry, step)) return entry;
    }
}

static Status make_room(Compiler *compiler) {
    if (++compiler->step_count * 2 <= compiler->capacity) return STATUS_OK;
    Compiler old = *compiler;
    compiler->capacity = MAX(old.capacity * 4, (size_t)16);
    TRY(ARENA_NEW(compiler->arena, compiler->table, compiler->capacity));
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.table[i]) *find_place(compiler, old.table[i]) = old.table[i];
    }
    return STATUS_OK;
}

static void note_use(Compiler *compiler, Step *step) {
    // A frame that remembers any result makes room for all, so a long list repeats its comparisons.
    bool is_left_out = step->expression.kind == EXPRESSION_COMPARE && step->height == 1 &&
                       compiler->program->memo_count >= MANY_MEMOS;
    if (step->is_used && step->memo == 0 && step->operand_count > 0 && !is_left_out)
        step->memo = ++compiler->program->memo_count;
    step->is_used = true;
    step->exact_use_count++;
}

static uint32_t own_cost(const Step *step) {
    if (step->operand_count == 0) return 0;
    if (step->expression.kind == EXPRESSION_CALL && !step->expression.function->fast)
        return ROW_KERNEL_COST;
    return type_is_string(step->operands[0]->expression.type) &&
                   step->expression.kind != EXPRESSION_IS_NULL
               ? STRING_COST
               : 1;
}

static void inherit(Compiler *compiler, Step *step) {
    const Function *function =
        step->expression.kind == EXPRESSION_CALL ? step->expression.function : NULL;
    step->can_narrow = function && function_can_narrow(function, step->expression.type);
    step->cost = own_cost(step);
    for (uint32_t i = 0; i < step->operand_count; i++) {
        Step *operand = step->operands[i];
        note_use(compiler, operand);
        if (operand->can_narrow && function)
            operand->exact_use_count -= function_takes_narrowed(function);
        step->reads_strings |= type_is_string(operand->expression.type);
        step->height = MAX(step->height, operand->height + 1);
        step->cost = MIN(step->cost + operand->cost, (uint32_t)GREATEST_COST);
        step->is_volatile |= operand->is_volatile;
        step->can_fail |= operand->can_fail;
        if (operand->input != NO_INPUT && operand->input != step->input)
            step->input = step->input == NO_INPUT ? operand->input : MANY_INPUTS;
    }
}

static Status prepare_call(Arena *arena, Step *step) {
    const Function *function = step->expression.function;
    if (!function->prepare) return STATUS_OK;
    Vector *arguments;
    TRY(ARENA_NEW(arena, arguments, step->operand_count));
    for (uint32_t i = 0; i < step->operand_count; i++) {
        const Expression *operand = &step->operands[i]->expression;
        arguments[i].type = operand->type;
        if (operand->kind == EXPRESSION_CONSTANT)
            arguments[i] = vector_constant(operand->type, &operand->constant);
    }
    Call call = {arena, arguments, step->operand_count, 1, step->expression.type};
    TRY(function_prepare(function, &call));
    step->prepared = call.prepared;
    return STATUS_OK;
}

// Many columns are mostly read in their order, so the search starts at the last one found.
static int32_t find_input(Compiler *compiler, ColumnId id) {
    ColumnList input = compiler->input;
    for (uint32_t i = 0, at = compiler->last_input; i < input.count; i++, at++) {
        if (at == input.count) at = 0;
        if (input.items[at].id == id) return (int32_t)(compiler->last_input = at);
    }
    return -1;
}

static Status complete(Compiler *compiler, Step *step) {
    Arena *arena = compiler->arena;
    const Expression *expression = &step->expression;
    if (expression->kind == EXPRESSION_COLUMN) {
        step->input = find_input(compiler, expression->column.id);
        if (step->input >= 0) return STATUS_OK;
        return error_set(arena_error(arena), SQLSTATE_INTERNAL_ERROR,
                         "column %s (%u) is not among an expression's inputs",
                         expression->column.name ? expression->column.name : "",
                         expression->column.id);
    }
    if (expression->kind >= EXPRESSION_AGGREGATE ||
        (expression->kind == EXPRESSION_CALL && expression->function->kind != FUNCTION_SCALAR)) {
        return error_set(arena_error(arena), SQLSTATE_INTERNAL_ERROR,
                         "an expression that belongs to a plan node was evaluated alone");
    }
    inherit(compiler, step);
    if (expression->kind == EXPRESSION_CONSTANT)
        return value_keep(arena, expression->type, &step->expression.constant);
    return expression->kind == EXPRESSION_CALL ? prepare_call(arena, step) : STATUS_OK;
}

static Status compile_step(Compiler *compiler, const Expression *expression, Step **compiled) {
    Arena *arena = compiler->arena;
    Step *step;
    TRY(expression_bisect(arena, &expression));
    TRY(ARENA_NEW(arena, step, 1));
    step->expression = *expression;
    step->expression.children = (ExpressionList){0};
    step->input = NO_INPUT;
    step->hash = expression_node_hash(expression);
    step->is_volatile = expression_node_volatility(expression) == VOLATILITY_VOLATILE;
    step->can_fail = expression_node_can_fail(expression);
    if (expression->children.count > 0) {
        TRY(context_check_stack(arena->context));
        TRY(ARENA_NEW(arena, step->operands, expression->children.count));
    }
    bool has_constant_list = false;
    for (uint32_t i = 0; i < expression->children.count; i++) {
        const Expression *child = expression->children.items[i];
        if (expression->kind == EXPRESSION_IN && i > 0 && child->kind == EXPRESSION_CONSTANT) {
            has_constant_list = true;
            continue;
        }
        TRY(compile_step(compiler, child, &step->operands[step->operand_count]));
        step->hash =
            hash_integer(hash_combine(step->hash, step->operands[step->operand_count++]->hash));
    }
    *compiled = step;
    if (has_constant_list) TRY(step_prepare_membership(arena, expression, step));
    if (!step->is_volatile && !has_constant_list) {
        TRY(make_room(compiler));
        Step **place = find_place(compiler, step);
        if (*place) {
            *compiled = *place;
            return STATUS_OK;
        }
        *place = step;
    }
    return complete(compiler, step);
}

Status program_compile(Arena *arena, ExpressionList expressions, ColumnList input,
                       const Program **compiled) {
    Program *program;
    TRY(ARENA_NEW(arena, program, 1));
    TRY(ARENA_NEW(arena, program->results, expressions.count));
    program->result_count = expressions.count;
    Compiler compiler = {arena, program, input};
    for (uint32_t i = 0; i < expressions.count; i++) {
        TRY(compile_step(&compiler, expressions.items[i], &program->results[i]));
        note_use(&compiler, program->results[i]);
    }
    *compiled = program;
    return STATUS_OK;
}

void program_dedicate_result(const Program *program, uint32_t result, const Function *aggregate) {
    program->results[result]->exact_use_count -= function_takes_narrowed(aggregate);
}
