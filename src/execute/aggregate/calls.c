#include "execute/aggregate/calls.h"

#include "base/hash_index.h"
#include "execute/rows/holder.h"
#include "expression/operands.h"

Status aggregate_parts_of(Arena *arena, const Expression *expression, AggregateParts *parts) {
    const Expression *const *children = expression->children.items;
    uint32_t argument_count = expression->aggregate.argument_count;
    uint32_t operand_count = argument_count + expression->aggregate.order_count;
    *parts = (AggregateParts){.expression = expression,
                              .kernel = expression->function->aggregate,
                              .operands = {expression->children.items, operand_count},
                              .filter = expression->aggregate.has_filter ? children[operand_count]
                                                                         : NULL};
    TRY(ARENA_NEW(arena, parts->signature, argument_count));
    for (uint32_t i = 0; i < argument_count; i++) parts->signature[i].type = children[i]->type;
    return STATUS_OK;
}

bool aggregate_needs_preparing(const Expression *expression) {
    const AggregateKernel *kernel = expression->function->aggregate;
    if (expression->aggregate.is_distinct && !kernel->ignores_duplicates) return true;
    if (expression->aggregate.order_count == 0) return false;
    if (!kernel->orders_itself) return true;
    return !kernel->orders_itself(
        expression->children.items[expression->aggregate.argument_count - 1]->type);
}

// With DISTINCT and no ORDER BY, values that keep their order come sorted, as in PostgreSQL.
static Status find_call_order(Arena *arena, const AggregateParts *parts, const Column *operands,
                              SortKeyList *order) {
    const Expression *expression = parts->expression;
    uint32_t argument_count = expression->aggregate.argument_count;
    for (uint32_t i = 0; i < expression->aggregate.order_count; i++) {
        SortKey key = {operands[argument_count + i], expression->aggregate.directions[i]};
        TRY(LIST_APPEND(arena, order, key));
    }
    if (!expression->aggregate.is_distinct || !parts->kernel->is_order_sensitive) return STATUS_OK;
    for (uint32_t i = 0; i < argument_count; i++)
        TRY(LIST_APPEND(arena, order, (SortKey){operands[i]}));
    return STATUS_OK;
}

static Status compile_preparation(Compiler *compiler, Operator *self, ColumnList keys,
                                  AggregateCall *call) {
    ColumnList columns = {0};
    LIST_EACH (key, keys)
        TRY(LIST_APPEND(compiler->arena, &columns,
                        query_new_column(compiler->query, key->type, key->name)));
    LIST_EACH (operand, call->parts.operands) {
        Column column = query_new_column(compiler->query, (*operand)->type, "operand");
        TRY(LIST_APPEND(compiler->arena, &columns, column));
    }
    TRY(compile_feed(compiler, columns, &call->feed));
    call->prepared = call->feed;
    if (call->parts.expression->aggregate.is_distinct)
        TRY(compile_distinct(compiler, &call->prepared));
    SortKeyList order = {0};
    TRY(find_call_order(compiler->arena, &call->parts, columns.items + keys.count, &order));
    if (order.count > 0) TRY(compile_sorting(compiler, &call->prepared, order, 0));
    TRY(operator_add_input(compiler, self, call->prepared));
    return operator_add_input(compiler, self, call->feed);
}

static bool accumulate_alike(const AggregateParts *a, const AggregateParts *b) {
    if (a->kernel->update != b->kernel->update || a->kernel->combine != b->kernel->combine)
        return false;
    Expression renamed = *b->expression;
    renamed.function = a->expression->function;
    renamed.type = a->expression->type;
    return expression_equal(a->expression, &renamed) &&
           expression_volatility(&renamed) != VOLATILITY_VOLATILE;
}

static uint64_t hash_operands(const AggregateParts *parts) {
    uint64_t hash = 0;
    LIST_EACH (child, parts->expression->children)
        hash = hash_combine(hash, expression_hash(*child));
    return hash;
}

static const AggregateCall *find_shared_call(const AggregateCalls *calls, const HashIndex *index,
                                             const AggregateParts *parts) {
    HASH_INDEX_EACH (search, index, hash_operands(parts)) {
        const AggregateCall *call = &calls->calls.items[search.item];
        if (accumulate_alike(&call->parts, parts)) return call;
    }
    return NULL;
}

Status aggregate_calls_compile(Compiler *compiler, Operator *self, AssignmentList aggregates,
                               ColumnList input, ColumnList keys, uint32_t *row_size,
                               AggregateCalls *calls) {
    Arena *arena = compiler->arena;
    ExpressionList shared = {0};
    HashIndex index = {0};
    bool is_plain = true;
    calls->only_feeds = aggregates.count > 0;
    LIST_EACH (aggregate, aggregates) {
        AggregateCall call = {.offset = *row_size, .first_operand = shared.count};
        TRY(aggregate_parts_of(arena, aggregate->expression, &call.parts));
        const AggregateCall *earlier = find_shared_call(calls, &index, &call.parts);
        TRY(LIST_APPEND(arena, &calls->outputs,
                        (AggregateOutput){call.parts, (earlier ? earlier : &call)->offset}));
        if (earlier) continue;
        TRY(hash_index_add(arena, &index, hash_operands(&call.parts)));
        *row_size += (uint32_t)align_up(call.parts.kernel->state_size, sizeof(uint64_t));
        if (call.parts.filter) {
            TRY(compile_program(compiler, self, EXPRESSIONS(call.parts.filter), input,
                                &call.filter));
            TRY(compile_program(compiler, self, call.parts.operands, input, &call.own_operands));
        } else {
            TRY(LIST_EXTEND(arena, &shared, call.parts.operands));
        }
        if (aggregate_needs_preparing(aggregate->expression))
            TRY(compile_preparation(compiler, self, keys, &call));
        calls->only_feeds &= call.feed && !call.filter;
        is_plain &= !call.filter && !call.feed;
        calls->is_order_sensitive |= call.parts.kernel->is_order_sensitive && !call.feed;
        TRY(LIST_APPEND(arena, &calls->calls, call));
    }
    calls->shared_count = shared.count;
    calls->takes_classes = is_plain && !calls->is_order_sensitive;
    TRY(compile_program(compiler, self, shared, input, &calls->shared_operands));
    LIST_EACH (call, calls->calls) {
        if (call->filter || call->feed || call->parts.operands.count != 1) continue;
        program_dedicate_result(calls->shared_operands, call->first_operand,
                                call->parts.expression->function);
    }
    return STATUS_OK;
}

Status aggregate_call_update(const AggregateCall *call, Arena *scratch, const Vector *arguments,
                             uint32_t count, GroupTargets targets) {
    Call update = aggregate_call(&call->parts, scratch, arguments, count);
    const AggregateKernel *kernel = call->parts.kernel;
    if (targets.groups) return kernel->update(&update, targets.groups, call->offset, targets.heap);
    return kernel->update_one(&update, targets.only_group + call->offset, targets.heap);
}

static Status take_operands(const AggregateCall *call, Lane *lane, const Vector *operands,
                            const Batch *keys, GroupTargets targets) {
    if (!call->feed)
        return aggregate_call_update(call, &lane->scratch, operands, keys->row_count, targets);
    Batch fed;
    TRY(batch_allocate(&lane->scratch, call->feed->columns.count, keys->row_count, &fed));
    copy_bytes(fed.columns, keys->columns, keys->column_count * sizeof(Vector));
    copy_bytes(fed.columns + keys->column_count, operands,
               call->parts.operands.count * sizeof(Vector));
    return holding_append(call->feed, lane, &fed);
}

// The operands are evaluated only for the rows that pass, since the others may raise errors.
static Status update_filtered(const AggregateCall *call, Lane *lane, const Batch *batch,
                              const Batch *keys, GroupTargets targets) {
    Arena *scratch = &lane->scratch;
    Row *rows;
    uint32_t count;
    TRY(row_list_allocate(scratch, batch->row_count, &rows));
    TRY(program_select(call->filter, &lane->evaluation, batch, rows, &count));
    if (count == 0) return STATUS_OK;
    Batch passed, passed_keys = {.row_count = count};
    Vector *operands;
    TRY(batch_select(scratch, batch, rows, count, &passed));
    if (call->feed) TRY(batch_select(scratch, keys, rows, count, &passed_keys));
    TRY(ARENA_TAKE(scratch, operands, call->parts.operands.count));
    if (call->own_operands)
        TRY(program_evaluate(call->own_operands, &lane->evaluation, &passed, operands));
    if (targets.groups) {
        char **groups;
        TRY(ARENA_TAKE(scratch, groups, count));
        for (uint32_t i = 0; i < count; i++) groups[i] = targets.groups[rows[i]];
        targets.groups = groups;
    }
    return take_operands(call, lane, operands, &passed_keys, targets);
}

static Status evaluate_shared(const AggregateCalls *calls, Lane *lane, const Batch *batch,
                              Vector **shared) {
    TRY(ARENA_TAKE(&lane->scratch, *shared, calls->shared_count));
    if (!calls->shared_operands) return STATUS_OK;
    return program_evaluate(calls->shared_operands, &lane->evaluation, batch, *shared);
}

Status aggregate_calls_update_classes(const AggregateCalls *calls, Lane *lane, const Batch *batch,
                                      const RowClass *classes, uint32_t class_count,
                                      GroupTargets targets) {
    Batch all = {.column_count = calls->shared_count, .row_count = batch->row_count};
    TRY(evaluate_shared(calls, lane, batch, &all.columns));
    for (uint32_t i = 0; i < class_count; i++) {
        Batch own = all;
        if (class_count > 1)
            TRY(batch_select(&lane->scratch, &all, classes[i].rows, classes[i].count, &own));
        GroupTargets target = {.only_group = targets.groups[i], .heap = targets.heap};
        LIST_EACH (call, calls->calls)
            TRY(aggregate_call_update(call, &lane->scratch, own.columns + call->first_operand,
                                      own.row_count, target));
    }
    return STATUS_OK;
}

Status aggregate_calls_update(const AggregateCalls *calls, Lane *lane, const Batch *batch,
                              const Batch *keys, GroupTargets targets) {
    Vector *shared;
    TRY(evaluate_shared(calls, lane, batch, &shared));
    LIST_EACH (call, calls->calls) {
        TRY(call->filter ? update_filtered(call, lane, batch, keys, targets)
                         : take_operands(call, lane, shared + call->first_operand, keys, targets));
    }
    return STATUS_OK;
}

Status aggregate_calls_combine(const AggregateCalls *calls, Arena *scratch, char *const *sources,
                               char *const *targets, uint32_t count, Arena *heap) {
    LIST_EACH (call, calls->calls) {
        Call combine = aggregate_call(&call->parts, scratch, NULL, count);
        TRY(call->parts.kernel->combine(&combine, sources, targets, call->offset, heap));
    }
    return STATUS_OK;
}

Status aggregate_calls_finish(const AggregateCalls *calls, Arena *scratch, char *const *groups,
                              uint32_t count, Vector *results) {
    LIST_EACH (output, calls->outputs) {
        Call finish = aggregate_call(&output->parts, scratch, NULL, count);
        TRY(output->parts.kernel->finish(&finish, groups, output->offset, results++));
    }
    return STATUS_OK;
}

Status aggregate_columns(Arena *arena, const AggregateNode *node, ColumnList *columns) {
    *columns = node->keys;
    LIST_EACH (aggregate, node->aggregates) TRY(LIST_APPEND(arena, columns, aggregate->column));
    return STATUS_OK;
}
