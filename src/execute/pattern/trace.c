#include "execute/pattern/trace.h"

void matching_resume(Matching *matching, NumberList columns) {
    const Vector *lookaheads = &matching->scene.rows.columns[columns.items[0]];
    const Vector *counts = &matching->scene.rows.columns[columns.items[1]];
    for (uint32_t i = 0; i < matching->search.partition_count; i++) {
        Matcher *matcher = &matching->matchers[i];
        Row row = matcher->first;
        while (row < matcher->end && vector_is_null(lookaheads, row)) row++;
        if (row == matcher->end) continue;
        matcher_resume(matcher, row,
                       (Progress){(uint32_t)vector_get(lookaheads, row).int64,
                                  (uint32_t)vector_get(counts, row).int64});
    }
}

static bool repeats_keys(const Rows *rows, NumberList keys, Row row) {
    LIST_EACH (key, keys) {
        const Vector *column = &rows->columns[*key];
        if (vector_rows_compare(column, row - 1, column, row, (Direction){0}) != 0) return false;
    }
    return true;
}

Status trace_start(Matching *matching, NumberList keys, Trace *trace) {
    Search *search = &matching->search;
    *trace = (Trace){0};
    TRY(ARENA_TAKE(search->arena, trace->rows, search->row_count));
    for (uint32_t first = 0; first < search->partition_count; first += PARTITIONS_ABREAST) {
        TRY(matching_run(matching, first,
                         MIN(search->partition_count - first, (uint32_t)PARTITIONS_ABREAST)));
    }
    for (const Matcher *matcher = matching->matchers;
         matcher < matching->matchers + search->partition_count; matcher++) {
        for (Row row = matcher->first; row < matcher->end; row++) {
            if (search->trace[row].lookahead == NOT_ATTEMPTED) continue;
            if (row == matcher->first || !repeats_keys(&matching->scene.rows, keys, row))
                trace->rows[trace->count++] = row;
        }
    }
    return STATUS_OK;
}

Status trace_next(const Matching *matching, Trace *trace, Batch *batch, bool *is_last) {
    Arena *scratch = &matching->scene.lane->scratch;
    const Rows *input = &matching->scene.rows;
    const Row *rows = trace->rows + trace->emitted;
    uint32_t count = MIN(trace->count - trace->emitted, (uint32_t)BATCH_ROWS),
             width = input->column_count;
    TRY(batch_allocate(scratch, width + 2, count, batch));
    for (uint32_t i = 0; i < width; i++)
        TRY(vector_select(scratch, &input->columns[i], rows, count, &batch->columns[i]));
    for (uint32_t i = width; i < width + 2; i++)
        TRY(vector_allocate(scratch, type_of(TYPE_BIGINT), count, &batch->columns[i]));
    for (uint32_t i = 0; i < count; i++) {
        ((int64_t *)batch->columns[width].values)[i] = matching->search.trace[rows[i]].lookahead;
        ((int64_t *)batch->columns[width + 1].values)[i] =
            matching->search.trace[rows[i]].match_count;
    }
    trace->emitted += count;
    *is_last = trace->emitted == trace->count;
    return STATUS_OK;
}
