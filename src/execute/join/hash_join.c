// Hash joins.
// If the held side outgrows memory, both sides are cut into parts by their keys, and each pair of
// parts is joined in turn.
#include "execute/join/build.h"
#include "plan/build.h"

enum { HELD_MORSEL_ROWS = 16 * BATCH_ROWS };

typedef struct {
    Operator base;
    Matcher matcher;
    JoinBuild *build;
    Operator *streamed;
    Operator *parts; // A feed that takes the streamed rows if the join is in parts.
    bool holds_left;
} HashJoin;

typedef enum { STAGE_BUILD, STAGE_STREAM, STAGE_LOAD_PART, STAGE_CONCLUDE, STAGE_DONE } Stage;

typedef struct {
    const HeldRows *held; // NULL while streamed rows are being cut into parts.
    Verdict *verdicts;
    Arena *arena;
    uint32_t next_part;
} HashJoinState;

typedef struct {
    Probe probe;
    Row next_held, end_held;
} HashJoinLocal;

static Status use_held(HashJoin *join, const HeldRows *held) {
    HashJoinState *state = join->base.state;
    state->held = held;
    if (!join->matcher.judges_held) return STATUS_OK;
    TRY(operator_arena(&join->base, join->base.run->context, &state->arena));
    return ARENA_NEW(state->arena, state->verdicts, (size_t)held->rows.row_count * 2);
}

static Status start_join(HashJoin *join) {
    const JoinBuildState *built = join->build->base.state;
    TRY(join_build_run(join->build));
    bool is_empty = built->row_count == 0 && !join->matcher.keeps_streamed;
    join->base.stage = is_empty ? STAGE_DONE : STAGE_STREAM;
    if (is_empty) return STATUS_OK;
    if (!built->parts) return use_held(join, &built->held);
    holding_start(join->parts, join->streamed->columns, built->parts->part_count);
    return helper_widen(join->parts, SIZE_MAX);
}

static Status load_part(HashJoin *join, const Store *parts, Phase *phase) {
    Operator *self = &join->base;
    HashJoinState *state = self->state;
    uint32_t part = state->next_part++;
    HeldRows *held;
    TRY(operator_arena(self, self->run->context, &state->arena));
    arena_reset(state->arena);
    TRY(ARENA_NEW(state->arena, held, 1));
    TRY(store_flatten(parts, &parts->parts[part], state->arena, &held->rows));
    TRY(held_rows_index(&join->matcher, self, state->arena, held));
    TRY(use_held(join, held));
    return holding_phase(join->parts, holding_store(join->parts), part, phase);
}

static Status advance_stage(HashJoin *join, Phase *phase) {
    Operator *self = &join->base;
    const HashJoinState *state = self->state;
    const Store *parts = ((const JoinBuildState *)join->build->base.state)->parts;
    switch (self->stage) {
    case STAGE_BUILD: return start_join(join);
    case STAGE_STREAM:
        TRY(operator_advance(join->streamed, phase));
        phase->is_backward &= !parts; // They take their morsels in order.
        if (phase->source) return STATUS_OK;
        operator_close(join->streamed);
        self->stage = parts ? STAGE_LOAD_PART : STAGE_CONCLUDE;
        return parts ? store_seal(holding_store(join->parts)) : STATUS_OK;
    case STAGE_LOAD_PART: self->stage = STAGE_CONCLUDE; return load_part(join, parts, phase);
    default:
        self->stage = parts && state->next_part < parts->part_count ? STAGE_LOAD_PART : STAGE_DONE;
        if (!join->matcher.judges_held) return STATUS_OK;
        size_t row_count = state->held->rows.row_count;
        return operator_phase(self, (row_count + HELD_MORSEL_ROWS - 1) / HELD_MORSEL_ROWS, phase);
    }
}

static Status advance_hash_join(Operator *self, Phase *phase) {
    while (!phase->source && self->stage != STAGE_DONE) TRY(advance_stage((HashJoin *)self, phase));
    return STATUS_OK;
}

static Status accept_streamed(Operator *self, Lane *lane, const Batch *batch) {
    const HashJoin *join = (const HashJoin *)self;
    const HashJoinState *state = self->state;
    if (!state->held) return join_scatter(&join->matcher, join->parts, lane, batch, false);
    HashJoinLocal *local = operator_local(self, lane);
    return probe_start(&local->probe, lane, batch, state->held, state->verdicts);
}

static Status emit_matches(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    HashJoinLocal *local = operator_local(self, lane);
    *is_last = true;
    if (!((const HashJoinState *)self->state)->held) return STATUS_OK;
    return probe_next(&local->probe, self, &((const HashJoin *)self)->matcher, lane, batch,
                      is_last);
}

static Status begin_held(Operator *self, Lane *lane, size_t morsel) {
    const HashJoinState *state = self->state;
    HashJoinLocal *local = operator_local(self, lane);
    local->next_held = (Row)(morsel * HELD_MORSEL_ROWS);
    local->end_held =
        (Row)MIN((morsel + 1) * HELD_MORSEL_ROWS, (size_t)state->held->rows.row_count);
    return STATUS_OK;
}

static Status read_held(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const HashJoinState *state = self->state;
    HashJoinLocal *local = operator_local(self, lane);
    Row start = local->next_held;
    uint32_t count = MIN(local->end_held - start, (uint32_t)BATCH_ROWS);
    local->next_held += count;
    *is_last = local->next_held == local->end_held;
    return probe_conclude_held(&((const HashJoin *)self)->matcher, &lane->scratch,
                               &state->held->rows, state->verdicts, start, count, batch);
}

static Status push_through_join(Operator *self, ColumnId column, JoinFilter *filter) {
    const HashJoin *join = (const HashJoin *)self;
    Operator *held = &join->build->base;
    return join->holds_left ? join_push_filter(self, held, join->streamed, column, filter)
                            : join_push_filter(self, join->streamed, held, column, filter);
}

// A streamed row that is dropped early could leave a held one without its match.
static Status order_through_join(Operator *self, ColumnId column, OrderHint hint) {
    const HashJoin *join = (const HashJoin *)self;
    return join->matcher.judges_held ? STATUS_OK
                                     : operator_push_order(join->streamed, column, hint);
}

static const OperatorClass hash_join_class = {
    .size = sizeof(HashJoin),
    .state_size = sizeof(HashJoinState),
    .local_size = sizeof(HashJoinLocal),
    .advance = advance_hash_join,
    .begin = begin_held,
    .read = read_held,
    .accept = accept_streamed,
    .emit = emit_matches,
    .push_filter = push_through_join,
    .push_order = order_through_join,
};

// The two sides of a join while it is compiled: the left, then the right.
typedef struct {
    JoinKeyList keys;
    AssignmentList computed[2];
} KeyPlan;

static Status reads_only(Arena *arena, const Expression *expression, const Plan *side,
                         bool *result) {
    ColumnSet read = {0}, available = {0};
    TRY(expression_add_columns(arena, expression, &read));
    TRY(column_set_add_list(arena, &available, side->columns));
    *result = column_set_is_subset(read, available) &&
              expression_volatility(expression) != VOLATILITY_VOLATILE;
    return STATUS_OK;
}

static Status add_key_column(Compiler *compiler, const Expression *operand,
                             AssignmentList *computed, Column *column) {
    if (operand->kind != EXPRESSION_COLUMN)
        return assignment_add(compiler->query, computed, operand, "key", column);
    *column = operand->column;
    return STATUS_OK;
}

// Makes keys of the equalities between the sides in a mark join's test, as in NOT IN.
static Status add_tested_keys(Compiler *compiler, const Plan *plan, KeyPlan *keys) {
    Arena *arena = compiler->arena;
    ExpressionList conjuncts = {0};
    TRY(expression_add_conjuncts(arena, plan->join.mark_test, &conjuncts));
    KeyPlan extended = *keys;
    LIST_EACH (each, conjuncts) {
        const Expression *test = *each;
        if (test->kind != EXPRESSION_COMPARE || test->comparison != COMPARE_EQUAL) return STATUS_OK;
        const Expression *const *operands = test->children.items;
        bool is_straight, has_left, has_right;
        TRY(reads_only(arena, operands[1], plan->inputs.items[1], &is_straight));
        const Expression *left = operands[!is_straight], *right = operands[is_straight];
        TRY(reads_only(arena, left, plan->inputs.items[0], &has_left));
        TRY(reads_only(arena, right, plan->inputs.items[1], &has_right));
        if (!has_left || !has_right) return STATUS_OK;
        JoinKey key = {0};
        TRY(add_key_column(compiler, left, &extended.computed[0], &key.left));
        TRY(add_key_column(compiler, right, &extended.computed[1], &key.right));
        TRY(LIST_APPEND(arena, &extended.keys, key));
    }
    *keys = extended;
    return STATUS_OK;
}

// Compiles one side, with only the columns that the join needs if it is the held one.
static Status compile_side(Compiler *compiler, const Plan *plan, const KeyPlan *keys, uint32_t side,
                           bool is_held, Operator **result) {
    Arena *arena = compiler->arena;
    const Plan *input = plan->inputs.items[side];
    TRY(compile_plan(compiler, input, result));
    if (!is_held && keys->computed[side].count == 0) return STATUS_OK;
    ColumnSet needed = {0};
    TRY(join_add_needed_columns(arena, plan, &needed));
    LIST_EACH (key, keys->keys)
        TRY(column_set_add(arena, &needed, side ? key->right.id : key->left.id));
    ColumnList kept = {0};
    LIST_EACH (column, (*result)->columns) {
        if (column_set_contains(needed, column->id)) TRY(LIST_APPEND(arena, &kept, *column));
    }
    AssignmentList assignments = keys->computed[side];
    TRY(assignment_pass(arena, &assignments, kept));
    return compile_assignments(compiler, result, assignments);
}

Status compile_hash_join(Compiler *compiler, const Plan *plan, Operator **result) {
    HashJoin *join = operator_new(compiler, &hash_join_class);
    TRY(ALLOCATED(join));
    Operator *self = *result = &join->base, *held;
    KeyPlan keys = {plan->join.keys};
    if (plan->join.mark_test) TRY(add_tested_keys(compiler, plan, &keys));
    join->holds_left = plan->join.holds_left && keys.keys.count == plan->join.keys.count;
    uint32_t held_side = !join->holds_left;
    TRY(compile_side(compiler, plan, &keys, held_side, true, &held));
    TRY(compile_side(compiler, plan, &keys, !held_side, false, &join->streamed));
    TRY(matcher_compile(compiler, self, keys.keys, join->holds_left, join->streamed->columns,
                        held->columns, &join->matcher));
    TRY(join_build_compile(compiler, held, &join->matcher, &join->build));
    TRY(compile_retention(compiler, &join->build->base, plan->inputs.items[held_side]));
    if (!join->matcher.keeps_streamed)
        TRY(join_build_offer_filters(compiler, join->build, join->streamed));
    TRY(compile_feed(compiler, join->streamed->columns, &join->parts));
    TRY(operator_add_streamed_input(compiler, self, join->streamed));
    TRY(operator_add_streamed_input(compiler, self, join->parts));
    return operator_add_input(compiler, self, &join->build->base);
}
