// unnest copies runs of elements straight from each array, and makes no Value for each.
#include "data/array.h"
#include "function/set/set.h"

static ALWAYS_INLINE Array array_in_row(const Vector *arrays, Row row) {
    static const String empty = {0};
    return array_open(arrays->type, vector_is_null(arrays, row) ? &empty : vector_at(arrays, row));
}

static uint32_t count_elements(const Call *call, SetCursor cursor) {
    uint64_t count = 0, enough = cursor.position + BATCH_ROWS;
    for (Row row = cursor.row; row < call->row_count && count < enough; row++)
        count += array_in_row(call->arguments, row).count;
    return (uint32_t)(MIN(count, enough) - cursor.position);
}

Status set_unnest(const Call *call, SetCursor *cursor, Batch *output, Row **source_rows) {
    uint32_t count = count_elements(call, *cursor), start = (uint32_t)cursor->position;
    size_t width = type_width(call->result_type);
    Row *sources, row = cursor->row;
    TRY(batch_allocate(call->scratch, 1, count, output));
    Vector *elements = output->columns;
    TRY(vector_allocate(call->scratch, call->result_type, count, elements));
    TRY(ARENA_TAKE(call->scratch, sources, count));
    for (Row done = 0; done < count;) {
        Array array = array_in_row(call->arguments, row);
        uint32_t end = MIN(array.count, start + (count - done));
        array_copy_out(&array, start, end - start, (char *)elements->values + done * width);
        for (; start < end; start++, done++) {
            sources[done] = row;
            if (UNLIKELY(array_is_null(&array, start)))
                TRY(vector_set_null(call->scratch, elements, count, done));
        }
        if (end == array.count) row++, start = 0;
    }
    *cursor = (SetCursor){row, start};
    *source_rows = sources;
    return STATUS_OK;
}
