#include "execute/pattern/output.h"

#include "execute/pattern/aggregate.h"

static bool emits_matched_rows(const PatternSpecification *pattern) {
    return pattern->output >= OUTPUT_ALL_ROWS;
}

Status outputs_compile(FormulaCompiler compiler, const WindowNode *node, Outputs *outputs) {
    Arena *arena = compiler.compiler->arena;
    compiler.parts = &outputs->parts;
    LIST_EACH (window, node->calls) {
        MatchCall call = {window->call};
        TRY(call.call->kind == EXPRESSION_AGGREGATE
                ? formula_add_aggregate(&compiler, call.call, &call.aggregate)
                : compile_program(compiler.compiler, compiler.owner, call.call->children,
                                  compiler.input, &call.arguments));
        TRY(LIST_APPEND(arena, &outputs->calls, call));
    }
    ExpressionList measures = {0};
    LIST_EACH (measure, node->measures) {
        TRY(LIST_APPEND(arena, &measures, measure->expression));
        TRY(LIST_APPEND(arena, &outputs->measure_types, measure->column.type));
    }
    TRY(formula_compile(&compiler, measures, &outputs->measures));
    outputs->needs_labels =
        outputs->measures.dependence == DEPENDS_ON_LABELS || emits_matched_rows(node->pattern);
    return STATUS_OK;
}

static Status evaluate_call_arguments(Emitter *emitter, const MatchCall *call, Rows *arguments) {
    const Scene *scene = &emitter->scene;
    Arena *arena = emitter->matching->search.arena, *scratch = &scene->lane->scratch;
    ExpressionList children = call->call->children;
    uint32_t row_count = scene->rows.row_count;
    TRY(batch_allocate(arena, children.count, row_count, arguments));
    for (uint32_t i = 0; i < children.count; i++)
        TRY(vector_allocate(arena, children.items[i]->type, row_count, &arguments->columns[i]));
    for (Row first = 0; first < row_count; first += BATCH_ROWS) {
        ArenaMark mark = arena_mark(scratch);
        Batch input;
        Vector values[2];
        TRY(rows_slice(scratch, &scene->rows, first, MIN(row_count - first, (uint32_t)BATCH_ROWS),
                       &input));
        TRY(program_evaluate(call->arguments, &scene->lane->evaluation, &input, values));
        for (uint32_t i = 0; i < children.count; i++) {
            if (type_is_string(values[i].type) && children.items[i]->kind != EXPRESSION_COLUMN)
                TRY(vector_keep(arena, &values[i], input.row_count, &values[i]));
            if (values[i].validity)
                TRY(vector_add_validity(arena, &arguments->columns[i], row_count));
            vector_copy(&values[i], input.row_count, &arguments->columns[i], first);
        }
        arena_rewind(scratch, mark);
    }
    return STATUS_OK;
}

Status emitter_start(Emitter *emitter) {
    const Outputs *outputs = emitter->outputs;
    Arena *arena = emitter->matching->search.arena;
    emitter->empty = arena_mark(emitter->arena);
    TRY(ARENA_NEW(arena, emitter->scopes, outputs->parts.indexed_scopes.count));
    for (uint32_t i = 0; i < outputs->parts.indexed_scopes.count; i++)
        TRY(ARENA_TAKE(arena, emitter->scopes[i].rows, emitter->scene.rows.row_count));
    TRY(ARENA_NEW(arena, emitter->call_arguments, outputs->calls.count));
    for (uint32_t i = 0; i < outputs->calls.count; i++) {
        if (outputs->calls.items[i].arguments)
            TRY(evaluate_call_arguments(emitter, &outputs->calls.items[i],
                                        &emitter->call_arguments[i]));
    }
    return STATUS_OK;
}

// Holds a batch of rows, or one match that is longer.
static Status start_chunk(Emitter *emitter, uint32_t capacity) {
    Arena *arena = emitter->arena;
    Chunk *chunk = &emitter->chunk;
    arena_rewind(arena, emitter->empty);
    *chunk = (Chunk){0};
    TRY(ARENA_TAKE(arena, chunk->rows, capacity));
    TRY(ARENA_TAKE(arena, chunk->slots, capacity));
    TRY(ARENA_TAKE(arena, chunk->probe_matches, capacity));
    TRY(ARENA_TAKE(arena, chunk->probe_positions, capacity));
    TRY(ARENA_TAKE(arena, chunk->matches, BATCH_ROWS));
    return probes_allocate(arena, &emitter->outputs->measures, capacity, &chunk->probes);
}

static void index_match(Emitter *emitter, const Match *match) {
    NumberList scopes = emitter->outputs->parts.indexed_scopes;
    for (uint32_t i = 0; i < scopes.count; i++) {
        Row *rows = emitter->scopes[i].rows;
        uint32_t count = 0;
        for (Row row = match->start; row < match->end; row++) {
            rows[count] = row;
            count += pattern_scope_has(emitter->scene.specification, scopes.items[i],
                                       label_variable(match->labels[row - match->start]));
        }
        emitter->scopes[i].count = emitter->scopes[i].running_count = count;
    }
}

static void add_probe(Emitter *emitter, const Probe *probe, Row row, uint32_t position) {
    Chunk *chunk = &emitter->chunk;
    chunk->rows[chunk->count] = row;
    chunk->slots[chunk->count++] = chunk->probes.count;
    chunk->probe_matches[chunk->probes.count] = chunk->match_count;
    chunk->probe_positions[chunk->probes.count] = chunk->position_count + position;
    probes_add(&emitter->scene, &emitter->outputs->measures, probe, &chunk->probes);
}

static void add_matched_rows(Emitter *emitter, Probe *probe) {
    const Match *match = probe->match;
    uint32_t scope_count = emitter->outputs->parts.indexed_scopes.count;
    for (uint32_t i = 0; i < scope_count; i++) emitter->scopes[i].running_count = 0;
    for (Row row = match->start; row < match->end; row++) {
        for (ScopeRows *scope = emitter->scopes; scope < emitter->scopes + scope_count; scope++) {
            scope->running_count +=
                scope->running_count < scope->count && scope->rows[scope->running_count] == row;
        }
        probe->running_end = row + 1;
        if (!(match->labels[row - match->start] & LABEL_EXCLUDED))
            add_probe(emitter, probe, row, row - match->start);
    }
}

static void add_match(Emitter *emitter, const Matcher *matcher, const Match *match) {
    const PatternSpecification *pattern = emitter->scene.specification;
    Chunk *chunk = &emitter->chunk;
    Probe probe = {matcher->first, matcher->end, match, match->end, emitter->scopes};
    uint32_t length = match->end - match->start;
    Row covered = pattern->output == OUTPUT_WINDOW || length == 0 ? match->row + 1 : match->end;
    emitter->covered_end = MAX(emitter->covered_end, covered);
    if (length == 0 && pattern->output == OUTPUT_ALL_ROWS_OMIT_EMPTY) return;
    index_match(emitter, match);
    if (emits_matched_rows(pattern) && length > 0) {
        add_matched_rows(emitter, &probe);
        chunk->position_count += length;
    } else {
        add_probe(emitter, &probe, match->row, 0);
        chunk->position_count++;
    }
    chunk->matches[chunk->match_count++] = *match;
}

// False if they do not all fit.
static bool add_unmatched_rows(Emitter *emitter, Row end) {
    PatternOutput output = emitter->scene.specification->output;
    Chunk *chunk = &emitter->chunk;
    if (output != OUTPUT_WINDOW && output != OUTPUT_ALL_ROWS_WITH_UNMATCHED) return true;
    for (; emitter->covered_end < end && chunk->count < BATCH_ROWS; emitter->covered_end++) {
        chunk->rows[chunk->count] = emitter->covered_end;
        chunk->slots[chunk->count++] = NO_ROW;
    }
    return emitter->covered_end >= end;
}

// One place among the matches stays free, for the empty frame.
static Status add_matches(Emitter *emitter, const Matcher *matcher, bool *is_full) {
    Chunk *chunk = &emitter->chunk;
    bool by_rows = emits_matched_rows(emitter->scene.specification);
    *is_full = true;
    emitter->covered_end = MAX(emitter->covered_end, matcher->output_first);
    for (; emitter->match < matcher->match_count; emitter->match++) {
        const Match *match = &matcher->matches[emitter->match];
        uint32_t size = by_rows ? MAX(match->end - match->start, 1U) : 1;
        if (!add_unmatched_rows(emitter, match->row)) return STATUS_OK;
        if (MAX(chunk->count, chunk->position_count) + size >= BATCH_ROWS) {
            if (chunk->count + chunk->match_count > 0) return STATUS_OK;
            TRY(start_chunk(emitter, size + BATCH_ROWS));
        }
        add_match(emitter, matcher, match);
    }
    *is_full = matcher->state == MATCHER_FULL || !add_unmatched_rows(emitter, matcher->output_end);
    return STATUS_OK;
}

// A matcher that goes on reuses the memory of its matches, so it does so only between chunks.
static Status fill_chunk(Emitter *emitter) {
    Matching *matching = emitter->matching;
    uint32_t partition_count = matching->search.partition_count;
    Matcher *current = &matching->matchers[emitter->partition];
    if (current->state == MATCHER_FULL && emitter->match == current->match_count) {
        matcher_forget_matches(current);
        emitter->match = 0;
        TRY(matching_run(matching, emitter->partition, 1));
    }
    TRY(start_chunk(emitter, BATCH_ROWS));
    for (; emitter->partition < partition_count; emitter->partition++, emitter->match = 0) {
        if (emitter->partition == emitter->matched_count) {
            uint32_t count = matching->conditions->dependence ? PARTITIONS_ABREAST : 1;
            emitter->matched_count = MIN(emitter->partition + count, partition_count);
            TRY(matching_run(matching, emitter->partition,
                             emitter->matched_count - emitter->partition));
        }
        bool is_full;
        TRY(add_matches(emitter, &matching->matchers[emitter->partition], &is_full));
        if (is_full) break;
    }
    return STATUS_OK;
}

static Vector view_of(Vector flat, const Row *slots) {
    flat.shape = VECTOR_DICTIONARY;
    flat.slots = slots;
    return flat;
}

static Status aggregate_chunk(Emitter *emitter) {
    const Outputs *outputs = emitter->outputs;
    Chunk *chunk = &emitter->chunk;
    for (uint32_t i = 0; chunk->probes.count > 0 && i < outputs->measures.aggregates.count; i++) {
        const MatchAggregate *aggregate =
            &outputs->parts.aggregates.items[outputs->measures.aggregates.items[i]];
        bool is_running = emits_matched_rows(emitter->scene.specification) &&
                          !aggregate->call->aggregate.scope.is_final;
        Vector values;
        TRY((is_running ? aggregate_running : aggregate_matches)(&emitter->scene, aggregate,
                                                                 chunk->matches, chunk->match_count,
                                                                 emitter->arena, &values));
        if (!is_running) TRY(vector_flatten(emitter->arena, &values, chunk->match_count, &values));
        chunk->probes.aggregates[i] =
            view_of(values, is_running ? chunk->probe_positions : chunk->probe_matches);
    }
    return STATUS_OK;
}

static Status find_value_row(Emitter *emitter, const Expression *call, const Rows *arguments,
                             const Match *match, Row *found) {
    int64_t wanted = 1;
    *found = NO_ROW;
    if (call->function->window == WINDOW_NTH_VALUE) {
        const Vector *ordinals = &arguments->columns[1];
        if (vector_is_null(ordinals, match->row)) return STATUS_OK;
        wanted =
            (int64_t)integer_load(type_physical(ordinals->type), vector_at(ordinals, match->row));
    }
    if (wanted <= 0) {
        return error_set(arena_error(emitter->arena), SQLSTATE_INVALID_NTH_VALUE_ARGUMENT,
                         "argument of nth_value must be greater than zero");
    }
    bool skips_nulls = call->window.ignores_nulls;
    for (int64_t at = skips_nulls ? 0 : wanted - 1; at < match->end - match->start; at++) {
        Row row = call->function->window == WINDOW_LAST_VALUE ? match->end - 1 - (Row)at
                                                              : match->start + (Row)at;
        if (skips_nulls && (vector_is_null(arguments->columns, row) || --wanted > 0)) continue;
        *found = row;
        break;
    }
    return STATUS_OK;
}

// In a window, a chunk is one batch, and has one probe for each match.
static Status evaluate_call(Emitter *emitter, uint32_t number, const Row *frames, Vector *result) {
    const MatchCall *call = &emitter->outputs->calls.items[number];
    Arena *scratch = &emitter->scene.lane->scratch;
    Chunk *chunk = &emitter->chunk;
    uint32_t count = chunk->match_count + 1;
    if (call->arguments) {
        const Rows *arguments = &emitter->call_arguments[number];
        Row *rows;
        TRY(ARENA_TAKE(scratch, rows, count));
        for (uint32_t i = 0; i < chunk->match_count; i++)
            TRY(find_value_row(emitter, call->call, arguments, &chunk->matches[i], &rows[i]));
        rows[chunk->match_count] = NO_ROW;
        TRY(vector_gather_padded(scratch, arguments->columns, rows, count, result));
    } else {
        chunk->matches[chunk->match_count] = (Match){0};
        TRY(aggregate_matches(&emitter->scene,
                              &emitter->outputs->parts.aggregates.items[call->aggregate],
                              chunk->matches, count, emitter->arena, result));
    }
    return vector_select(scratch, result, frames, chunk->count, result);
}

static Status evaluate_calls(Emitter *emitter, Vector *results) {
    const Chunk *chunk = &emitter->chunk;
    if (emitter->outputs->calls.count == 0) return STATUS_OK;
    Row *frames;
    TRY(ARENA_TAKE(&emitter->scene.lane->scratch, frames, chunk->count));
    for (uint32_t i = 0; i < chunk->count; i++)
        frames[i] = MIN(chunk->slots[i], chunk->match_count);
    for (uint32_t i = 0; i < emitter->outputs->calls.count; i++)
        TRY(evaluate_call(emitter, i, frames, &results[i]));
    return STATUS_OK;
}

static Status evaluate_measures(Emitter *emitter, uint32_t count, Vector *results) {
    Arena *scratch = &emitter->scene.lane->scratch;
    const Formula *measures = &emitter->outputs->measures;
    const Row *slots = emitter->chunk.slots + emitter->chunk.emitted;
    Row *places, first = NO_ROW;
    uint32_t probe_count = 0;
    if (measures->result_count == 0) return STATUS_OK;
    TRY(ARENA_TAKE(scratch, places, count));
    for (uint32_t i = 0; i < count; i++) {
        first = MIN(first, slots[i]);
        places[i] = slots[i] == NO_ROW ? NO_ROW : probe_count++;
    }
    Vector *values = NULL;
    if (probe_count > 0)
        TRY(formula_evaluate(&emitter->scene, measures, &emitter->chunk.probes, first, probe_count,
                             &values));
    for (uint32_t i = 0; i < measures->result_count; i++) {
        results[i] = values ? values[i] : vector_null(emitter->outputs->measure_types.items[i]);
        if (!values || probe_count == count) continue;
        TRY(vector_flatten(scratch, &values[i], probe_count, &values[i]));
        TRY(vector_gather_padded(scratch, &values[i], places, count, &results[i]));
    }
    return STATUS_OK;
}

Status emitter_next(Emitter *emitter, Batch *batch, bool *is_last) {
    const Outputs *outputs = emitter->outputs;
    Arena *scratch = &emitter->scene.lane->scratch;
    Chunk *chunk = &emitter->chunk;
    if (chunk->emitted == chunk->count) {
        TRY(fill_chunk(emitter));
        TRY(aggregate_chunk(emitter));
    }
    uint32_t count = MIN(chunk->count - chunk->emitted, (uint32_t)BATCH_ROWS);
    uint32_t passed_count = outputs->passed.count;
    TRY(batch_allocate(scratch,
                       passed_count + outputs->calls.count + outputs->measures.result_count, count,
                       batch));
    for (uint32_t i = 0; i < passed_count; i++) {
        batch->columns[i] = view_of(emitter->scene.rows.columns[outputs->passed.items[i]],
                                    chunk->rows + chunk->emitted);
    }
    TRY(evaluate_calls(emitter, batch->columns + passed_count));
    TRY(evaluate_measures(emitter, count, batch->columns + passed_count + outputs->calls.count));
    chunk->emitted += count;
    *is_last = chunk->emitted == chunk->count &&
               emitter->partition == emitter->matching->search.partition_count;
    return STATUS_OK;
}
