#include "execute/pattern/aggregate.h"

// Rows on their way into states.
typedef struct {
    const Scene *scene;
    const MatchAggregate *aggregate;
    Arena *heap;
    Probes rows; // Both formulas read only the current row, so they share these.
    char **states;
} Feed;

static const AggregateKernel *kernel_of(const MatchAggregate *aggregate) {
    return aggregate->call->function->aggregate;
}

static size_t state_size(const MatchAggregate *aggregate) {
    return align_up(kernel_of(aggregate)->state_size, 8);
}

static bool counts_all_rows(const MatchAggregate *aggregate) {
    return aggregate->call->children.count == 0 && !aggregate->call->aggregate.scope.variable;
}

static Status feed_start(Feed *feed, const Scene *scene, const MatchAggregate *aggregate,
                         Arena *arena, uint32_t capacity) {
    *feed = (Feed){scene, aggregate, arena, {.capacity = capacity}};
    TRY(ARENA_TAKE(arena, feed->rows.landed, capacity));
    TRY(ARENA_TAKE(arena, feed->rows.labels, capacity));
    TRY(ARENA_TAKE(arena, feed->rows.match_numbers, capacity));
    return ARENA_TAKE(arena, feed->states, capacity);
}

static Status apply_filter(Feed *feed) {
    Probes *rows = &feed->rows;
    Vector *passes;
    TRY(formula_evaluate(feed->scene, &feed->aggregate->filter, rows, 0, rows->count, &passes));
    uint32_t kept = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (!vector_is_true(passes, i)) continue;
        rows->landed[kept] = rows->landed[i];
        rows->labels[kept] = rows->labels[i];
        rows->match_numbers[kept] = rows->match_numbers[i];
        feed->states[kept++] = feed->states[i];
    }
    rows->count = kept;
    return STATUS_OK;
}

static Status feed_flush(Feed *feed) {
    const MatchAggregate *aggregate = feed->aggregate;
    Arena *scratch = &feed->scene->lane->scratch;
    ArenaMark mark = arena_mark(scratch);
    if (feed->rows.count > 0 && aggregate->filter.program) TRY(apply_filter(feed));
    if (feed->rows.count > 0) {
        Vector *arguments;
        TRY(formula_evaluate(feed->scene, &aggregate->arguments, &feed->rows, 0, feed->rows.count,
                             &arguments));
        Call call = {scratch, arguments, aggregate->arguments.result_count, feed->rows.count,
                     aggregate->call->type};
        TRY(kernel_of(aggregate)->update(&call, feed->states, 0, feed->heap));
    }
    feed->rows.count = 0;
    arena_rewind(scratch, mark);
    return STATUS_OK;
}

static ALWAYS_INLINE void feed_add(Feed *feed, const Match *match, Row row, char *state) {
    uint32_t scope = feed->aggregate->call->aggregate.scope.variable, at = feed->rows.count;
    Label label = match->labels ? match->labels[row - match->start] : NO_LABEL;
    feed->rows.landed[at] = row;
    feed->rows.labels[at] = label;
    feed->rows.match_numbers[at] = match->number;
    feed->states[at] = state;
    feed->rows.count += pattern_scope_has(feed->scene->specification, scope, label_variable(label));
}

static Status finish_states(const MatchAggregate *aggregate, char *const *states, uint32_t count,
                            Arena *arena, Vector *result) {
    const Expression *expression = aggregate->call;
    Vector *arguments;
    TRY(ARENA_NEW(arena, arguments, aggregate->arguments.result_count));
    for (uint32_t i = 0; i < aggregate->arguments.result_count; i++)
        arguments[i].type = expression->children.items[i]->type;
    Call call = {arena, arguments, aggregate->arguments.result_count, count, expression->type};
    return kernel_of(aggregate)->finish(&call, states, 0, result);
}

static Status new_states(const MatchAggregate *aggregate, uint32_t count, Arena *arena,
                         char ***states) {
    char *block = arena_allocate(arena, count, state_size(aggregate));
    TRY(ALLOCATED(block));
    TRY(ARENA_TAKE(arena, *states, count));
    for (uint32_t i = 0; i < count; i++) (*states)[i] = block + i * state_size(aggregate);
    return STATUS_OK;
}

Status aggregate_matches(const Scene *scene, const MatchAggregate *aggregate, const Match *matches,
                         uint32_t count, Arena *arena, Vector *result) {
    if (counts_all_rows(aggregate)) {
        TRY(vector_allocate(arena, type_of(TYPE_BIGINT), count, result));
        for (uint32_t i = 0; i < count; i++)
            ((int64_t *)result->values)[i] = matches[i].end - matches[i].start;
        return STATUS_OK;
    }
    Feed feed;
    char **states;
    TRY(feed_start(&feed, scene, aggregate, arena, BATCH_ROWS));
    TRY(new_states(aggregate, count, arena, &states));
    for (uint32_t i = 0; i < count; i++) {
        for (Row row = matches[i].start; row < matches[i].end; row++) {
            feed_add(&feed, &matches[i], row, states[i]);
            if (feed.rows.count < BATCH_ROWS) continue;
            TRY(context_check_interrupt(arena->context));
            TRY(feed_flush(&feed));
        }
    }
    TRY(feed_flush(&feed));
    return finish_states(aggregate, states, count, arena, result);
}

// The matches that still have rows, which all advance by one in each round.
typedef struct {
    const Match **matches;
    char **states;
    Row *targets; // Where each one's next value goes.
    uint32_t count;
} Runners;

static Status run_round(Feed *feed, Runners *runners, uint32_t round, Vector *result,
                        uint32_t result_count) {
    Arena *scratch = &feed->scene->lane->scratch;
    for (uint32_t i = 0; i < runners->count; i++) {
        const Match *match = runners->matches[i];
        if (match->start < match->end)
            feed_add(feed, match, match->start + round, runners->states[i]);
    }
    TRY(feed_flush(feed));
    ArenaMark mark = arena_mark(scratch);
    Vector values;
    TRY(finish_states(feed->aggregate, runners->states, runners->count, scratch, &values));
    if (type_is_string(values.type)) TRY(vector_keep(feed->heap, &values, runners->count, &values));
    if (values.validity) TRY(vector_add_validity(feed->heap, result, result_count));
    vector_scatter(&values, runners->count, result, runners->targets);
    arena_rewind(scratch, mark);

    uint32_t kept = 0;
    for (uint32_t i = 0; i < runners->count; i++) {
        if (runners->matches[i]->start + round + 1 >= runners->matches[i]->end) continue;
        runners->matches[kept] = runners->matches[i];
        runners->states[kept] = runners->states[i];
        runners->targets[kept++] = runners->targets[i] + 1;
    }
    runners->count = kept;
    return STATUS_OK;
}

static void count_running(const Match *matches, uint32_t count, int64_t *counts) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t length = matches[i].end - matches[i].start;
        for (uint32_t seen = MIN(length, 1U); seen <= length; seen++) *counts++ = seen;
    }
}

Status aggregate_running(const Scene *scene, const MatchAggregate *aggregate, const Match *matches,
                         uint32_t count, Arena *arena, Vector *result) {
    Runners runners = {.count = count};
    uint32_t total = 0;
    TRY(ARENA_TAKE(arena, runners.matches, count));
    TRY(ARENA_TAKE(arena, runners.targets, count));
    for (uint32_t i = 0; i < count; i++) {
        runners.matches[i] = &matches[i];
        runners.targets[i] = total;
        total += MAX(matches[i].end - matches[i].start, 1U);
    }
    TRY(vector_allocate(arena, aggregate->call->type, total, result));
    if (counts_all_rows(aggregate)) {
        count_running(matches, count, result->values);
        return STATUS_OK;
    }
    Feed feed;
    TRY(feed_start(&feed, scene, aggregate, arena, count));
    TRY(new_states(aggregate, count, arena, &runners.states));
    for (uint32_t round = 0; runners.count > 0; round++) {
        if (round % 64 == 63) TRY(context_check_interrupt(arena->context));
        TRY(run_round(&feed, &runners, round, result, total));
    }
    return STATUS_OK;
}

// A state that points to memory cannot be copied and then changed, so it is built anew each time.
size_t aggregate_kept_state_size(const MatchAggregate *aggregate) {
    return counts_all_rows(aggregate) || kernel_of(aggregate)->uses_heap ? 0
                                                                         : state_size(aggregate);
}

Status aggregate_attempts(const Scene *scene, const MatchAggregate *aggregate, const Match *matches,
                          uint32_t count, char *states, Row *folded, Arena *arena, Vector *result) {
    size_t size = aggregate_kept_state_size(aggregate);
    if (size == 0) return aggregate_matches(scene, aggregate, matches, count, arena, result);
    Feed feed;
    uint32_t *behind, behind_count = count;
    TRY(feed_start(&feed, scene, aggregate, arena, count));
    TRY(ARENA_TAKE(arena, behind, count));
    memcpy(behind, rows_in_order(), count * sizeof *behind);
    while (behind_count > 0) {
        uint32_t kept = 0;
        for (uint32_t at = 0; at < behind_count; at++) {
            uint32_t i = behind[at];
            Row row = folded[i]++;
            char *state = states + row * size;
            if (row == matches[i].start) {
                memset(state, 0, size);
            } else {
                memcpy(state, state - size, size);
            }
            feed_add(&feed, &matches[i], row, state);
            if (folded[i] < matches[i].end) behind[kept++] = i;
        }
        behind_count = kept;
        TRY(feed_flush(&feed));
    }
    for (uint32_t i = 0; i < count; i++) feed.states[i] = states + (matches[i].end - 1) * size;
    return finish_states(aggregate, feed.states, count, arena, result);
}
