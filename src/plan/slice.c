#include "plan/slice.h"

#include "plan/build.h"

#define NO_READER UINT32_MAX

static Status add_slice(Arena *arena, const Plan *top, const Plan *motion, SliceList *slices);

static Status cut_below(Arena *arena, const Plan *plan, SliceList *slices) {
    TRY(context_check_stack(arena->context));
    if (plan->kind == PLAN_MOTION) return add_slice(arena, plan->inputs.items[0], plan, slices);
    LIST_EACH (input, plan->inputs) TRY(cut_below(arena, *input, slices));
    return STATUS_OK;
}

static Status add_slice(Arena *arena, const Plan *top, const Plan *motion, SliceList *slices) {
    uint32_t first = slices->count;
    TRY(cut_below(arena, top, slices));
    for (uint32_t i = first; i < slices->count; i++) {
        if (slices->items[i].reader == NO_READER) slices->items[i].reader = slices->count;
    }
    return LIST_APPEND(arena, slices, (Slice){top, motion, NO_READER});
}

Status plan_cut(Arena *arena, const Plan *plan, SliceList *slices) {
    *slices = (SliceList){0};
    return add_slice(arena, plan, NULL, slices);
}

const Plan *slice_scan_rows(Arena *arena, ColumnList columns, const TableSource *source) {
    FunctionScanNode scan = {source, columns};
    for (uint32_t i = 0; i < columns.count; i++) {
        if (LIST_APPEND(arena, &scan.request.columns, i) != STATUS_OK) return NULL;
    }
    return plan_new(arena, (Plan){.kind = PLAN_FUNCTION_SCAN, .function_scan = scan});
}

// The senders' rows arrive one sender after another, so a merge becomes a sort.
static Status replace_motion(Arena *arena, const TableSource *source, const Plan **plan) {
    const Plan *motion = *plan;
    Plan *rows = (Plan *)slice_scan_rows(arena, motion->inputs.items[0]->columns, source);
    TRY(ALLOCATED(*plan = rows));
    rows->rows = motion->rows;
    if (motion->motion.order.count == 0) return STATUS_OK;
    Plan sort = {.kind = PLAN_SORT,
                 .inputs = PLANS(rows),
                 .sort.order = motion->motion.order,
                 .rows = motion->rows};
    return ALLOCATED(*plan = plan_new(arena, sort));
}

static Status isolate(Arena *arena, SliceList slices, const TableSource *sources,
                      const Plan **plan) {
    TRY(context_check_stack(arena->context));
    if ((*plan)->kind == PLAN_MOTION) {
        uint32_t below = 0;
        while (slices.items[below].motion != *plan) below++;
        return replace_motion(arena, &sources[below], plan);
    }
    if ((*plan)->inputs.count == 0) return STATUS_OK;
    Plan *copy = arena_copy(arena, *plan, sizeof **plan);
    TRY(ALLOCATED(*plan = copy));
    TRY(LIST_UNSHARE(arena, &copy->inputs));
    LIST_EACH (input, copy->inputs) TRY(isolate(arena, slices, sources, input));
    return STATUS_OK;
}

Status slice_isolate(Arena *arena, SliceList slices, uint32_t position, const TableSource *sources,
                     const Plan **plan) {
    *plan = slices.items[position].top;
    return isolate(arena, slices, sources, plan);
}
