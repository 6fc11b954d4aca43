// execute/pattern/pattern.c: the operator that recognizes a row pattern. Each morsel is a run of
// whole partitions, which one lane matches and puts out.
#include "execute/pattern/output.h"
#include "execute/pattern/trace.h"
#include "execute/window/partitions.h"

typedef struct {
    Operator base;
    const WindowNode *node;
    String *names;
    Conditions conditions;
    Outputs outputs;
    NumberList resume_positions, order_positions; // For views.
} PatternOperator;

typedef struct {
    const Partitions *partitions;
    Arena *arena;
    int64_t *condition_offsets, *output_offsets;
    uint32_t frame_size, next_reach;
} PatternState;

typedef struct {
    Arena *morsel_arena, *round_arena, *chunk_arena;
    ArenaMark morsel_start, chunk_start;
    Matching matching;
    Emitter emitter;
    Trace trace;
} PatternLocal;

static Status evaluate_offset(Operator *self, const Expression *offset, const char *what,
                              const char *negative_state, int64_t *number) {
    Arena *arena = ((PatternState *)self->state)->arena;
    Value value;
    TRY(expression_evaluate_once(arena, offset, self->run->options.parameters, &value));
    if (value.is_null) {
        return error_set(arena_error(arena), SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                         "%s offset must not be null", what);
    }
    *number = value.int64;
    if (*number >= 0) return STATUS_OK;
    return error_set(arena_error(arena), negative_state, "%s offset must not be negative", what);
}

static Status evaluate_offsets(Operator *self, const FormulaParts *parts, int64_t **offsets) {
    TRY(ARENA_TAKE(((PatternState *)self->state)->arena, *offsets, parts->offsets.count));
    for (uint32_t i = 0; i < parts->offsets.count; i++) {
        TRY(evaluate_offset(self, parts->offsets.items[i], "row pattern navigation",
                            SQLSTATE_INVALID_PARAMETER_VALUE, &(*offsets)[i]));
    }
    return STATUS_OK;
}

static void cover_next(const Formula *formula, const int64_t *offsets, uint32_t *reach) {
    LIST_EACH (navigation, formula->navigations) {
        if (navigation->is_forward)
            *reach = (uint32_t)MAX(*reach, MIN(offsets[navigation->physical], (int64_t)UINT32_MAX));
    }
}

static Status advance(Operator *self, Phase *phase) {
    const PatternOperator *pattern = (PatternOperator *)self;
    PatternState *state = self->state;
    TRY(operator_arena(self, self->run->context, &state->arena));
    TRY(evaluate_offsets(self, &pattern->conditions.parts, &state->condition_offsets));
    TRY(evaluate_offsets(self, &pattern->outputs.parts, &state->output_offsets));
    cover_next(&pattern->outputs.measures, state->output_offsets, &state->next_reach);
    LIST_EACH (condition, pattern->conditions.variables) {
        cover_next(&condition->fixed, state->condition_offsets, &state->next_reach);
        cover_next(&condition->varying, state->condition_offsets, &state->next_reach);
    }
    const FrameBound *end = &pattern->node->pattern_frame.end;
    int64_t following = end->kind == BOUND_CURRENT_ROW ? 0 : INT64_MAX;
    if (end->offset)
        TRY(evaluate_offset(self, end->offset, "frame ending", SQLSTATE_INVALID_FRAME_OFFSET,
                            &following));
    state->frame_size = (uint32_t)MIN(following, (int64_t)UINT32_MAX - 1) + 1;
    TRY(partitions_collect(self->inputs.items[0], &state->partitions));
    size_t morsel_count = state->partitions->morsel_count;
    return morsel_count > 0 ? operator_phase(self, morsel_count, phase) : STATUS_OK;
}

static Status prepare_arenas(Operator *self, Lane *lane, PatternLocal *local) {
    bool is_new = !local->morsel_arena;
    TRY(operator_arena(self, lane->context, &local->morsel_arena));
    TRY(operator_arena(self, lane->context, &local->round_arena));
    TRY(operator_arena(self, lane->context, &local->chunk_arena));
    if (is_new) {
        local->morsel_start = arena_mark(local->morsel_arena);
        local->chunk_start = arena_mark(local->chunk_arena);
    }
    arena_rewind(local->morsel_arena, local->morsel_start);
    arena_rewind(local->chunk_arena, local->chunk_start);
    return STATUS_OK;
}

static Status begin(Operator *self, Lane *lane, size_t morsel) {
    const PatternOperator *pattern = (PatternOperator *)self;
    const PatternState *state = self->state;
    const Partitions *partitions = state->partitions;
    PatternLocal *local = operator_local(self, lane);
    TRY(prepare_arenas(self, lane, local));

    // Rows are numbered from the morsel's first.
    uint32_t count = partitions->morsel_starts[morsel + 1] - partitions->morsel_starts[morsel];
    const Row *places = partitions->starts + partitions->morsel_starts[morsel];
    Row *starts;
    TRY(ARENA_TAKE(local->morsel_arena, starts, count + 1));
    for (uint32_t i = 0; i <= count; i++) starts[i] = places[i] - places[0];
    Scene scene = {lane, pattern->node->pattern, pattern->names, &pattern->conditions.parts,
                   state->condition_offsets};
    TRY(rows_slice(local->morsel_arena, &partitions->rows, places[0], starts[count], &scene.rows));

    bool traces = pattern->node->trace.lookahead.id != 0;
    local->matching = (Matching){scene, &pattern->conditions, .round_arena = local->round_arena};
    local->matching.search = (Search){.arena = local->morsel_arena,
                                      .specification = scene.specification,
                                      .row_count = starts[count],
                                      .partition_count = count,
                                      .frame_size = state->frame_size,
                                      .dependence = pattern->conditions.dependence,
                                      .keeps_labels = pattern->outputs.needs_labels && !traces,
                                      .traces = traces,
                                      .holds_open_matches = pattern->node->holds_open_matches,
                                      .next_reach = state->next_reach};
    TRY(matching_start(&local->matching, starts));
    if (pattern->resume_positions.count > 0)
        matching_resume(&local->matching, pattern->resume_positions);
    if (traces) return trace_start(&local->matching, pattern->order_positions, &local->trace);
    scene.parts = &pattern->outputs.parts;
    scene.offsets = state->output_offsets;
    local->emitter = (Emitter){scene, &pattern->outputs, &local->matching, local->chunk_arena};
    return emitter_start(&local->emitter);
}

static Status read_rows(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    PatternLocal *local = operator_local(self, lane);
    return local->matching.search.traces
               ? trace_next(&local->matching, &local->trace, batch, is_last)
               : emitter_next(&local->emitter, batch, is_last);
}

static const OperatorClass pattern_class = {
    .size = sizeof(PatternOperator),
    .state_size = sizeof(PatternState),
    .local_size = sizeof(PatternLocal),
    .advance = advance,
    .begin = begin,
    .read = read_rows,
};

static Status list_columns(Compiler *compiler, PatternOperator *pattern, ColumnList input) {
    const WindowNode *node = pattern->node;
    ColumnList *columns = &pattern->base.columns;
    *columns = node->emits_one_row_per_match ? node->partition : input;
    TRY(compile_positions(compiler, input, *columns, &pattern->outputs.passed));
    LIST_EACH (call, node->calls) TRY(LIST_APPEND(compiler->arena, columns, call->column));
    LIST_EACH (measure, node->measures) TRY(LIST_APPEND(compiler->arena, columns, measure->column));
    return STATUS_OK;
}

static Status compile_progress(Compiler *compiler, PatternOperator *pattern, ColumnList input) {
    const WindowNode *node = pattern->node;
    Column resume[] = {node->resume.lookahead, node->resume.match_count};
    if (resume[0].id)
        TRY(compile_positions(compiler, input, (ColumnList){.items = resume, .count = 2},
                              &pattern->resume_positions));
    if (!node->trace.lookahead.id) return STATUS_OK;
    ColumnList keys = {0};
    LIST_EACH (key, node->order) TRY(LIST_APPEND(compiler->arena, &keys, key->column));
    LIST_EACH (key, node->tie_order) TRY(LIST_APPEND(compiler->arena, &keys, key->column));
    TRY(compile_positions(compiler, input, keys, &pattern->order_positions));
    TRY(LIST_APPEND(compiler->arena, &pattern->base.columns, node->trace.lookahead));
    return LIST_APPEND(compiler->arena, &pattern->base.columns, node->trace.match_count);
}

Status compile_pattern(Compiler *compiler, const Plan *plan, Operator **result) {
    Operator *holder;
    TRY(compile_partitions(compiler, plan, &holder));
    PatternOperator *pattern = operator_new(compiler, &pattern_class);
    TRY(ALLOCATED(pattern));
    *result = &pattern->base;
    pattern->node = &plan->window;
    TRY(operator_add_input(compiler, *result, holder));
    TRY(list_columns(compiler, pattern, holder->columns));
    TRY(compile_progress(compiler, pattern, holder->columns));

    NameList names = plan->window.pattern->names;
    TRY(ARENA_TAKE(compiler->arena, pattern->names, names.count));
    for (uint32_t i = 0; i < names.count; i++)
        pattern->names[i] = string_of(names.items[i], strlen(names.items[i]));
    FormulaCompiler formulas = {compiler, *result, plan->window.pattern, holder->columns};
    TRY(conditions_compile(formulas, plan->window.definitions, &pattern->conditions));
    return outputs_compile(formulas, &plan->window, &pattern->outputs);
}
