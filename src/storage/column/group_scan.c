// Filters a row group a stride at a time: as a mask while many rows are left, and then as a list.
// Survivors queue up until they fill a batch.
#include "storage/column/bit_range.h"
#include "storage/column/filter/step.h"

enum { STRIDE_ROWS = 16 * BLOCK_ROWS, QUEUE_ROWS = STRIDE_ROWS + BATCH_ROWS + KERNEL_SLACK };
// A step's counts fade past this many rows, so that the order follows the data.
enum { REMEMBERED_ROWS = 1 << 16 };
// An optional step that rejects too little runs on one stride in this many, to see if it still
// does.
enum { IDLE_STRIDES = 32 };

struct GroupScanner {
    Group group;
    TestList tests;
    Test last_test;
    Step *steps;
    Step **order;
    bool is_fitted;
    uint64_t stride_count;

    Row next, end;
    const uint64_t *visible;
    Row *queue;
    uint32_t queue_start, queue_end;
};

static void release_group(void *group) { arena_release(&((Group *)group)->arena); }

Status group_scanner_create(Arena *arena, const RowFilter *filter, const Value *parameters,
                            KeyFilterList key_filters, GroupScanner **created) {
    GroupScanner *scanner;
    TRY(ARENA_NEW(arena, scanner, 1));
    scanner->group = (Group){filter, kernels_for(arena->context->cpu_level), parameters};
    TRY(arena_defer(arena, release_group, &scanner->group));
    TRY(ARENA_NEW(arena, scanner->group.columns, filter->columns.count));
    TRY(ARENA_TAKE(arena, scanner->queue, QUEUE_ROWS));
    TRY(tests_describe(arena, filter, parameters, key_filters, &scanner->tests));
    if (filter->last.program)
        TRY(LIST_APPEND(arena, &scanner->last_test.conjunctions, &filter->last));
    TRY(ARENA_NEW(arena, scanner->steps, scanner->tests.count));
    TRY(ARENA_NEW(arena, scanner->order, scanner->tests.count));
    for (uint32_t i = 0; i < scanner->tests.count; i++) {
        scanner->steps[i].test = &scanner->tests.items[i];
        scanner->order[i] = &scanner->steps[i];
    }
    *created = scanner;
    return STATUS_OK;
}

static bool may_reach(const Cutoff *cutoff, Type type, const ColumnSource *source) {
    const SegmentSummary *summary = source->summary;
    bool nulls_first = cutoff->direction.nulls_first;
    if (!summary || (nulls_first && summary->null_count > 0)) return true;
    if (cutoff->value.is_null) return !nulls_first;
    Range range = {.low.is_null = true, .high.is_null = true};
    *(cutoff->direction.is_descending ? &range.low : &range.high) = cutoff->value;
    return test_may_pass(&(Test){TEST_VALUES, .type = type, .ranges = {&range, 1}}, type, source);
}

bool group_scanner_may_match(const GroupScanner *scanner, const ColumnSource *columns,
                             ColumnCutoff limit) {
    if (limit.cutoff &&
        !may_reach(limit.cutoff, group_type(&scanner->group, limit.column), &columns[limit.column]))
        return false;
    LIST_EACH (test, scanner->tests) {
        if (test->kind == TEST_GENERAL) continue;
        if (!test_may_pass(test, group_type(&scanner->group, test->column), &columns[test->column]))
            return false;
    }
    return true;
}

Status group_scanner_start(GroupScanner *scanner, const ColumnSource *columns, Row start, Row end,
                           const uint64_t *visible) {
    Group *group = &scanner->group;
    arena_rewind(&group->arena, (ArenaMark){0});
    group->cache = (EvaluationCache){.arena = &group->arena};
    for (uint32_t i = 0; i < group->filter->columns.count; i++)
        group->columns[i] = (GroupColumn){columns[i]};
    scanner->is_fitted = false;
    scanner->next = start;
    scanner->end = end;
    scanner->visible = visible;
    scanner->queue_start = scanner->queue_end = 0;
    return STATUS_OK;
}

static double rejected_share(const Step *step) { return 1 - step->rows_passed / step->rows_tested; }

static double cost_of_rejecting(const Step *step) {
    return step->cost / (rejected_share(step) + 1e-3);
}

static void order_steps(GroupScanner *scanner) {
    for (uint32_t i = 1; i < scanner->tests.count; i++) {
        Step *step = scanner->order[i];
        uint32_t place = i;
        for (; place > 0 && cost_of_rejecting(scanner->order[place - 1]) > cost_of_rejecting(step);
             place--)
            scanner->order[place] = scanner->order[place - 1];
        scanner->order[place] = step;
    }
}

static void record_outcome(Step *step, uint32_t tested, uint32_t passed) {
    double fading = step->rows_tested > REMEMBERED_ROWS ? 0.5 : 1;
    step->rows_tested = step->rows_tested * fading + tested;
    step->rows_passed = step->rows_passed * fading + passed;
}

static bool is_idle(const GroupScanner *scanner, const Step *step) {
    const double spared_row_cost = 8;
    if (step->method == METHOD_PASS_ALL) return true;
    return step->test->is_optional && scanner->stride_count % IDLE_STRIDES != 0 &&
           cost_of_rejecting(step) > spared_row_cost;
}

typedef struct {
    Row first;             // Starts a block.
    uint32_t total, count; // Of rows from there, and of those that are left.
    uint64_t mask[STRIDE_ROWS / 64];
    Row *rows; // Once they are listed.
} Stride;

static void begin_stride(GroupScanner *scanner, Stride *stride) {
    stride->first = scanner->next / BLOCK_ROWS * BLOCK_ROWS;
    stride->total = MIN(STRIDE_ROWS, scanner->end - stride->first);
    stride->rows = NULL;
    if (scanner->visible) {
        memcpy(stride->mask, scanner->visible + stride->first / 64, bitmap_size(stride->total));
    } else {
        bitmap_fill(stride->mask, stride->total, true);
    }
    if (scanner->next > stride->first)
        bitmap_put_range(stride->mask, 0, scanner->next - stride->first - 1, false);
    if (stride->total % 64)
        bitmap_put_range(stride->mask, stride->total, stride->total | 63, false);
    stride->count =
        scanner->group.kernels->count_bits(stride->mask, (uint32_t)bitmap_words(stride->total));
    scanner->group.rows_left = scanner->end - stride->first;
    scanner->next = stride->first + stride->total;
}

static void list_stride(GroupScanner *scanner, Stride *stride) {
    if (stride->rows) return;
    stride->rows = scanner->queue + scanner->queue_end;
    scanner->group.kernels->list_bits(stride->mask, (uint32_t)bitmap_words(stride->total),
                                      stride->first, stride->rows);
}

static Status apply_step(GroupScanner *scanner, Arena *scratch, Step *step, Stride *stride) {
    Group *group = &scanner->group;
    uint32_t tested = stride->count, word_count = (uint32_t)bitmap_words(stride->total);
    TRY(step_expect(step, group, scratch, tested, stride->total));
    if (!stride->rows && step_suits_mask(step, tested, stride->total)) {
        step_test_mask(step, group, stride->first, word_count, stride->mask);
        stride->count = group->kernels->count_bits(stride->mask, word_count);
    } else {
        list_stride(scanner, stride);
        TRY(step_test_rows(step, group, scratch, stride->rows, &stride->count));
    }
    record_outcome(step, tested, stride->count);
    return STATUS_OK;
}

static Status filter_stride(GroupScanner *scanner, Arena *scratch) {
    Stride stride;
    begin_stride(scanner, &stride);
    for (uint32_t i = 0; !scanner->is_fitted && i < scanner->tests.count; i++) {
        TRY(step_fit(&scanner->steps[i], &scanner->group, scratch));
        if (scanner->steps[i].method != METHOD_PASS_NONE) continue;
        scanner->next = scanner->end;
        return STATUS_OK;
    }
    scanner->is_fitted = true;
    order_steps(scanner);
    for (uint32_t i = 0; i < scanner->tests.count && stride.count > 0; i++) {
        if (!is_idle(scanner, scanner->order[i]))
            TRY(apply_step(scanner, scratch, scanner->order[i], &stride));
    }
    scanner->stride_count++;
    if (stride.count == 0) return STATUS_OK;
    list_stride(scanner, &stride);
    TRY(group_test_decoded(&scanner->group, scratch, &scanner->last_test, stride.rows,
                           &stride.count));
    scanner->queue_end += stride.count;
    return STATUS_OK;
}

static Status fill_queue(GroupScanner *scanner, Arena *scratch) {
    uint32_t queued = scanner->queue_end - scanner->queue_start;
    if (queued >= BATCH_ROWS) return STATUS_OK;
    memmove(scanner->queue, scanner->queue + scanner->queue_start, queued * sizeof(Row));
    scanner->queue_start = 0;
    scanner->queue_end = queued;
    while (scanner->queue_end < BATCH_ROWS && scanner->next < scanner->end) {
        ArenaMark mark = arena_mark(scratch);
        TRY(filter_stride(scanner, scratch));
        arena_rewind(scratch, mark);
    }
    return STATUS_OK;
}

static Status apply_cutoff(Group *group, Arena *scratch, ColumnCutoff limit, Row *rows,
                           uint32_t *count) {
    ArenaMark mark = arena_mark(scratch);
    Vector keys;
    Row *places;
    TRY(group_read(group, scratch, limit.column, (RowList){rows, *count, true}, &keys));
    TRY(ARENA_TAKE(scratch, places, *count));
    *count = cutoff_select(limit.cutoff, &keys, *count, places);
    for (uint32_t i = 0; i < *count; i++) rows[i] = rows[places[i]];
    arena_rewind(scratch, mark);
    return STATUS_OK;
}

static Status take_rows(GroupScanner *scanner, ColumnCutoff limit, Arena *scratch, RowList *list) {
    do {
        TRY(fill_queue(scanner, scratch));
        Row *rows = scanner->queue + scanner->queue_start;
        *list = (RowList){rows, MIN(BATCH_ROWS, scanner->queue_end - scanner->queue_start), true};
        scanner->queue_start += list->count;
        if (list->count == 0 || !limit.cutoff) break;
        TRY(apply_cutoff(&scanner->group, scratch, limit, rows, &list->count));
    } while (list->count == 0);
    return STATUS_OK;
}

Status group_scanner_next(GroupScanner *scanner, ColumnCutoff limit, Arena *scratch, Batch *batch,
                          const Row **offsets) {
    Group *group = &scanner->group;
    group->arena.context = scratch->context;
    RowList list;
    TRY(take_rows(scanner, limit, scratch, &list));
    if (offsets) *offsets = list.rows;
    TRY(batch_allocate(scratch, group->filter->output_count, list.count, batch));
    for (uint32_t i = 0; i < batch->column_count && list.count > 0; i++)
        TRY(group_read(group, scratch, i, list, &batch->columns[i]));
    return STATUS_OK;
}
