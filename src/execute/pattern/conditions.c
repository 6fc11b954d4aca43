#include "execute/pattern/conditions.h"

#include "execute/pattern/aggregate.h"

static Status compile_conjunction(const FormulaCompiler *compiler, ExpressionList conjuncts,
                                  Formula *formula) {
    if (conjuncts.count == 0) return formula_compile(compiler, conjuncts, formula);
    const Expression *all = expression_and(compiler->compiler->arena, conjuncts);
    TRY(ALLOCATED(all));
    return formula_compile(compiler, EXPRESSIONS(all), formula);
}

static Status compile_condition(const FormulaCompiler *compiler, const Expression *definition,
                                Condition *condition) {
    Arena *arena = compiler->compiler->arena;
    ExpressionList conjuncts = {0}, fixed = {0}, varying = {0};
    TRY(expression_add_conjuncts(arena, definition, &conjuncts));
    LIST_EACH (conjunct, conjuncts) {
        const Expression *test = *conjunct;
        if (test->kind == EXPRESSION_CONSTANT && !test->constant.is_null && test->constant.boolean)
            continue;
        bool is_fixed = formula_dependence(compiler, test) == DEPENDS_ON_NOTHING;
        TRY(LIST_APPEND(arena, is_fixed ? &fixed : &varying, test));
    }
    TRY(compile_conjunction(compiler, fixed, &condition->fixed));
    TRY(compile_conjunction(compiler, varying, &condition->varying));
    return fixed.count > 0 ? compile_conjunction(compiler, conjuncts, &condition->whole)
                           : STATUS_OK;
}

Status conditions_compile(FormulaCompiler compiler, ExpressionList definitions,
                          Conditions *conditions) {
    compiler.parts = &conditions->parts;
    TRY(LIST_NEW(compiler.compiler->arena, &conditions->variables, definitions.count));
    for (uint32_t i = 0; i < definitions.count; i++) {
        Condition *condition = &conditions->variables.items[i];
        compiler.defined_scope = i + 1;
        TRY(compile_condition(&compiler, definitions.items[i], condition));
        conditions->dependence = MAX(conditions->dependence, condition->varying.dependence);
    }
    return STATUS_OK;
}

// Lands a navigation from each of a run of rows. `starts` begins at the first one's partition.
static void shift_rows(const Scene *scene, const Navigation *navigation, const Row *starts,
                       Row first, uint32_t count, Row *landed) {
    int64_t distance = MIN(scene->offsets[navigation->physical], (int64_t)UINT32_MAX);
    if (!navigation->is_forward) distance = -distance;
    for (Row row = first; row < first + count; starts++) {
        int64_t low = starts[0], high = starts[1];
        for (Row end = MIN(starts[1], first + count); row < end; row++) {
            int64_t target = row + distance;
            *landed++ = target >= low && target < high ? (Row)target : NO_ROW;
        }
    }
}

static Status gather_run(const Scene *scene, const Formula *formula, const Row *starts, Row first,
                         uint32_t count, Batch *input) {
    Arena *scratch = &scene->lane->scratch;
    Probes probes;
    bool *is_landed;
    TRY(probes_allocate(scratch, formula, count, &probes));
    TRY(ARENA_NEW(scratch, is_landed, formula->navigations.count));
    TRY(batch_allocate(scratch, formula->reads.count, count, input));
    for (uint32_t i = 0; i < formula->reads.count; i++) {
        const Read *read = &formula->reads.items[i];
        const Navigation *navigation = &formula->navigations.items[read->navigation];
        if (read->kind == READ_COLUMN && scene->offsets[navigation->physical] == 0) {
            TRY(vector_slice(scratch, &scene->rows.columns[read->position], first, count,
                             &input->columns[i]));
            continue;
        }
        if (!is_landed[read->navigation]) {
            shift_rows(scene, navigation, starts, first, count,
                       probes.landed + (size_t)read->navigation * count);
        }
        is_landed[read->navigation] = true;
        TRY(probes_read(scene, read, &probes, 0, count, &input->columns[i]));
    }
    return STATUS_OK;
}

static void pack_truths(const Vector *truths, uint32_t count, uint64_t *bits) {
    const uint8_t *bytes = truths->values;
    uint32_t row = 0;
    memset(bits, 0, bitmap_size(count));
    for (; row + 8 <= count; row += 8) {
        uint64_t eight;
        memcpy(&eight, bytes + row, sizeof eight);
        // The product gathers the lowest bit of each byte in the highest byte.
        eight = (eight & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080);
        bits[row / 64] |= (eight >> 56) << (row % 64);
    }
    for (; row < count; row++) bitmap_put(bits, row, bytes[row] & 1);
    for (size_t i = 0; truths->validity && i < bitmap_words(count); i++)
        bits[i] &= truths->validity[i];
}

static Status compute_bitmaps(Matching *matching, const Formula *formula, const Row *starts,
                              VariableRows *rows) {
    const Scene *scene = &matching->scene;
    Arena *scratch = &scene->lane->scratch, *arena = matching->search.arena;
    uint32_t row_count = scene->rows.row_count;
    uint64_t *possible, *doubtful = NULL;
    TRY(ARENA_TAKE(arena, possible, bitmap_words(row_count)));
    for (Row first = 0; first < row_count; first += BATCH_ROWS) {
        uint32_t count = MIN(row_count - first, (uint32_t)BATCH_ROWS);
        ArenaMark mark = arena_mark(scratch);
        Batch input;
        Vector truths;
        uint64_t *failed;
        while (starts[1] <= first) starts++;
        TRY(context_check_interrupt(arena->context));
        TRY(gather_run(scene, formula, starts, first, count, &input));
        TRY(program_evaluate_marking(formula->program, &scene->lane->evaluation, &input, &truths,
                                     &failed));
        TRY(vector_flatten(scratch, &truths, count, &truths));
        pack_truths(&truths, count, possible + first / 64);
        if (failed && !doubtful) TRY(ARENA_NEW(arena, doubtful, bitmap_words(row_count)));
        for (size_t i = 0; failed && i < bitmap_words(count); i++)
            possible[first / 64 + i] |= doubtful[first / 64 + i] = failed[i];
        arena_rewind(scratch, mark);
    }
    rows->possible = possible;
    rows->doubtful = doubtful;
    return STATUS_OK;
}

static Status allocate_attempts(Matching *matching, const Row *starts) {
    Arena *arena = matching->search.arena;
    const FormulaParts *parts = &matching->conditions->parts;
    uint32_t count = matching->search.partition_count, scope_count = parts->indexed_scopes.count;
    size_t row_count = matching->search.row_count;
    Row *rows;
    TRY(ARENA_NEW(arena, matching->indexed_ends, count));
    TRY(ARENA_NEW(arena, matching->folded, (size_t)count * parts->aggregates.count));
    TRY(ARENA_TAKE(arena, matching->scopes, (size_t)count * scope_count));
    TRY(ARENA_TAKE(arena, rows, row_count * scope_count));
    for (size_t i = 0; i < (size_t)count * scope_count; i++)
        matching->scopes[i] =
            (ScopeRows){rows + i % scope_count * row_count + starts[i / scope_count]};
    TRY(ARENA_TAKE(arena, matching->states, parts->aggregates.count));
    for (uint32_t i = 0; i < parts->aggregates.count; i++) {
        TRY(ARENA_TAKE(arena, matching->states[i],
                       row_count * aggregate_kept_state_size(&parts->aggregates.items[i])));
    }
    return STATUS_OK;
}

Status matching_start(Matching *matching, const Row *starts) {
    Search *search = &matching->search;
    VariableRows *variables;
    TRY(ARENA_NEW(search->arena, variables, matching->conditions->variables.count));
    search->variables = variables;
    LIST_EACH (condition, matching->conditions->variables) {
        variables->is_always_asked = condition->varying.program != NULL;
        if (condition->fixed.program)
            TRY(compute_bitmaps(matching, &condition->fixed, starts, variables));
        variables++;
    }
    TRY(search_start(search));
    TRY(ARENA_TAKE(search->arena, matching->matchers, search->partition_count));
    for (uint32_t i = 0; i < search->partition_count; i++)
        matching->matchers[i] = matcher_start(search, i, starts[i], starts[i + 1]);
    return allocate_attempts(matching, starts);
}

// Forgets what backtracking has undone, and indexes the rows up to the one on trial.
static const ScopeRows *catch_up(Matching *matching, uint32_t number) {
    const FormulaParts *parts = &matching->conditions->parts;
    Matcher *matcher = &matching->matchers[number];
    Row changed = MIN(matcher->changed_from, matcher->row), start = matcher->start;
    Row *folded = matching->folded + (size_t)number * parts->aggregates.count;
    for (uint32_t i = 0; i < parts->aggregates.count; i++)
        folded[i] = MAX(MIN(folded[i], changed), start);
    Row from = MAX(MIN(matching->indexed_ends[number], changed), start);
    ScopeRows *scopes = matching->scopes + (size_t)number * parts->indexed_scopes.count;
    for (uint32_t i = 0; i < parts->indexed_scopes.count; i++) {
        ScopeRows *scope = &scopes[i];
        if (from == start) scope->count = 0;
        while (scope->count > 0 && scope->rows[scope->count - 1] >= from) scope->count--;
        for (Row row = from; row <= matcher->row; row++) {
            if (pattern_scope_has(matching->scene.specification, parts->indexed_scopes.items[i],
                                  label_variable(matching->search.labels[row])))
                scope->rows[scope->count++] = row;
        }
        scope->running_count = scope->count;
    }
    matching->indexed_ends[number] = matcher->row + 1;
    matcher->changed_from = UINT32_MAX;
    return scopes;
}

static Status aggregate_askers(Matching *matching, uint32_t aggregate, NumberList askers,
                               const Match *attempts, Vector *result) {
    const FormulaParts *parts = &matching->conditions->parts;
    Row *folded;
    TRY(ARENA_TAKE(matching->round_arena, folded, askers.count));
    for (uint32_t i = 0; i < askers.count; i++) {
        Row *kept =
            &matching->folded[(size_t)askers.items[i] * parts->aggregates.count + aggregate];
        folded[i] = *kept;
        *kept = attempts[i].end;
    }
    return aggregate_attempts(&matching->scene, &parts->aggregates.items[aggregate], attempts,
                              askers.count, matching->states[aggregate], folded,
                              matching->round_arena, result);
}

static Status answer(Matching *matching, const Formula *formula, NumberList askers) {
    Probes probes;
    Match *attempts;
    TRY(probes_allocate(matching->round_arena, formula, askers.count, &probes));
    TRY(ARENA_TAKE(matching->round_arena, attempts, askers.count));
    for (uint32_t i = 0; i < askers.count; i++) {
        const Matcher *matcher = &matching->matchers[askers.items[i]];
        attempts[i] = (Match){matcher->start, matcher->start, matcher->row + 1,
                              matcher->match_number, matching->search.labels + matcher->start};
        Probe probe = {matcher->first, matcher->end, &attempts[i], attempts[i].end,
                       catch_up(matching, askers.items[i])};
        probes_add(&matching->scene, formula, &probe, &probes);
    }
    for (uint32_t i = 0; i < formula->aggregates.count; i++) {
        TRY(aggregate_askers(matching, formula->aggregates.items[i], askers, attempts,
                             &probes.aggregates[i]));
    }
    Vector *truths;
    TRY(formula_evaluate(&matching->scene, formula, &probes, 0, askers.count, &truths));
    for (uint32_t i = 0; i < askers.count; i++) {
        matcher_answer(&matching->search, &matching->matchers[askers.items[i]],
                       vector_is_true(truths, i));
    }
    return STATUS_OK;
}

static const Formula *asked_formula(const Matching *matching, const Matcher *matcher) {
    uint32_t variable = label_variable(matching->search.labels[matcher->row]);
    const uint64_t *doubtful = matching->search.variables[variable].doubtful;
    const Condition *condition = &matching->conditions->variables.items[variable];
    return doubtful && bitmap_get(doubtful, matcher->row) ? &condition->whole : &condition->varying;
}

// Brings those that ask the same together, and answers each such group.
static Status answer_all(Matching *matching, NumberList askers, const Formula **formulas) {
    for (uint32_t first = 0, end; first < askers.count; first = end) {
        const Formula *formula = formulas[first];
        end = first + 1;
        for (uint32_t i = end; i < askers.count; i++) {
            if (formulas[i] != formula) continue;
            uint32_t asker = askers.items[i];
            askers.items[i] = askers.items[end];
            formulas[i] = formulas[end];
            askers.items[end++] = asker;
        }
        ArenaMark round = arena_mark(matching->round_arena);
        ArenaMark scratch = arena_mark(&matching->scene.lane->scratch);
        TRY(answer(matching, formula, (NumberList){askers.items + first, end - first}));
        arena_rewind(matching->round_arena, round);
        arena_rewind(&matching->scene.lane->scratch, scratch);
    }
    return STATUS_OK;
}

Status matching_run(Matching *matching, uint32_t first, uint32_t count) {
    Arena *scratch = &matching->scene.lane->scratch;
    NumberList active;
    const Formula **formulas;
    TRY(LIST_NEW(scratch, &active, count));
    TRY(ARENA_TAKE(scratch, formulas, count));
    for (uint32_t i = 0; i < count; i++) active.items[i] = first + i;
    for (uint32_t round = 1; active.count > 0; round++) {
        uint32_t kept = 0;
        LIST_EACH (number, active) {
            Matcher *matcher = &matching->matchers[*number];
            TRY(matcher_run(&matching->search, matcher));
            if (matcher->state != MATCHER_ASKING) continue;
            formulas[kept] = asked_formula(matching, matcher);
            active.items[kept++] = *number;
        }
        active.count = kept;
        TRY(answer_all(matching, active, formulas));
        if (round % 64 == 0) TRY(context_check_interrupt(scratch->context));
    }
    return STATUS_OK;
}
