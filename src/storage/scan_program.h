// storage/scan_program.h: what scans and index probes share.
#pragma once

#include "storage/table/fetch.h"

struct ScanProgram {
    Table *table;
    NumberList positions;
    uint32_t output_count;
    const RowFilter *filter;
    bool has_conjuncts, reads_weight;
};

static inline bool scan_has_filters(const ScanProgram *program, const ScanOptions *options) {
    return program->has_conjuncts || options->key_filters.count > 0;
}

// Lists the rows that pass, of a batch with all the program's columns.
static inline Status scan_select(const ScanProgram *program, const ScanOptions *options,
                                 Arena *scratch, const Batch *batch, Row **rows, uint32_t *count) {
    Evaluation evaluation = {scratch, options->parameters};
    return row_filter_select(program->filter, &evaluation, options->key_filters, batch, rows,
                             count);
}
