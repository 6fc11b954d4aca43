#include "execute/source/partition_lookup.h"

#include "execute/distribute/router.h"
#include "execute/rows/rows.h"

typedef struct {
    const Index *index; // NULL for a partition that pruning left out.
    const ScanProgram *program;
    Value id;
} Part;

struct PartitionLookup {
    const ScanNode *node;
    const Router *router; // NULL if every partition is probed.
    LIST(Part) parts;     // With a router, one for each of its numbers.
    const Column *id_column;
};

// A piece is some consecutive ranges, and one part to look them up in.
struct PartitionCursor {
    const PartitionLookup *lookup;
    Arena *arena; // Holds one piece after `empty`.
    ArenaMark empty;
    const IndexProbe *probe;
    const ScanOptions *options;
    uint32_t *routes; // The part of each range.
    IndexCursor *piece;
    Row first, end;
    uint32_t part;
    uint64_t found_count; // Of a range that goes to every part.
};

static Status compile_part(Compiler *compiler, Operator *self, const ScanNode *node,
                           const Relation *table, ColumnSet wanted, Part *part) {
    const IndexDefinition *index = relation_index_like(table, &node->index->layout);
    if (!index)
        return error_set(arena_error(compiler->arena), SQLSTATE_INTERNAL_ERROR,
                         "partition \"%s\" has no index to look rows up in", table->name);
    *part = (Part){index->index, .id = value_from_integer(type_of(TYPE_INTEGER), table->id)};
    return compile_table_read(compiler, self, node, table, wanted, &part->program,
                              &(ColumnList){0});
}

static Status list_outputs(Arena *arena, PartitionLookup *lookup, ColumnSet wanted,
                           ColumnList *outputs) {
    const ScanNode *node = lookup->node;
    *outputs = (ColumnList){0};
    for (uint32_t i = 0; i < node->read.count; i++) {
        const Column *column = &node->read.items[i];
        if (!column_set_contains(wanted, column->id)) continue;
        if (node->positions.items[i] == POSITION_PARTITION)
            lookup->id_column = column;
        else
            TRY(LIST_APPEND(arena, outputs, *column));
    }
    return lookup->id_column ? LIST_APPEND(arena, outputs, *lookup->id_column) : STATUS_OK;
}

Status partition_lookup_compile(Compiler *compiler, Operator *self, const ScanNode *node,
                                ColumnSet wanted, const PartitionLookup **result,
                                ColumnList *outputs) {
    const Catalog *catalog = compiler->query->catalog;
    RelationList tables = node->partitions;
    PartitionLookup *lookup;
    TRY(ARENA_NEW(compiler->arena, lookup, 1));
    *result = lookup;
    lookup->node = node;
    if (catalog_keys_find_partition(catalog, node->relation, &node->index->layout,
                                    node->ranges.items[0].equal.count)) {
        TRY(router_compile(compiler, self, node->relation, &lookup->router));
        TRY(catalog_leaves(compiler->arena, catalog, node->relation, &tables));
    }
    TRY(LIST_NEW(compiler->arena, &lookup->parts, tables.count));
    // Pruning keeps the partitions in their order.
    for (uint32_t i = 0, next = 0; i < tables.count && next < node->partitions.count; i++) {
        if (tables.items[i]->id != node->partitions.items[next]->id) continue;
        TRY(compile_part(compiler, self, node, node->partitions.items[next++], wanted,
                         &lookup->parts.items[i]));
    }
    return list_outputs(compiler->arena, lookup, wanted, outputs);
}

Status partition_cursor_create(Arena *arena, const PartitionLookup *lookup,
                               PartitionCursor **cursor) {
    TRY(ARENA_NEW(arena, *cursor, 1));
    **cursor = (PartitionCursor){lookup, arena, arena_mark(arena)};
    return STATUS_OK;
}

static Status route_ranges(PartitionCursor *cursor, Lane *lane) {
    const ScanNode *node = cursor->lookup->node;
    const IndexProbe *probe = cursor->probe;
    Batch rows;
    TRY(batch_allocate(&lane->scratch, node->relation->columns.count, probe->range_count, &rows));
    for (uint32_t i = 0; i < rows.column_count; i++)
        rows.columns[i] = vector_null(node->relation->columns.items[i].type);
    for (uint32_t i = 0; i < probe->equal_count; i++) {
        const Expression *key = node->index->layout.keys.items[i].expression;
        if (key->kind != EXPRESSION_COLUMN) continue;
        Vector *column = &rows.columns[key->column.id - stored_column_id(0)];
        *column = probe->equal[i];
        column->type = key->type;
    }
    TRY(ARENA_TAKE(&lane->scratch, cursor->routes, probe->range_count));
    return router_find(cursor->lookup->router, lane, &rows, cursor->routes);
}

Status partition_cursor_start(PartitionCursor *cursor, Lane *lane, const IndexProbe *probe,
                              const ScanOptions *options) {
    *cursor = (PartitionCursor){cursor->lookup, cursor->arena, cursor->empty, probe, options};
    return cursor->lookup->router ? route_ranges(cursor, lane) : STATUS_OK;
}

// False at the end. The piece may have no part.
static bool choose_piece(PartitionCursor *cursor) {
    const IndexProbe *probe = cursor->probe;
    bool wants_more = probe->limit == 0 || cursor->found_count < probe->limit;
    if (!cursor->routes && cursor->end > 0 && wants_more &&
        cursor->part + 1 < cursor->lookup->parts.count) {
        cursor->part++;
        return true;
    }
    if (cursor->end == probe->range_count) return false;
    cursor->first = cursor->end++;
    cursor->found_count = 0;
    cursor->part = cursor->routes ? cursor->routes[cursor->first] : 0;
    while (cursor->routes && cursor->end < probe->range_count &&
           cursor->routes[cursor->end] == cursor->part)
        cursor->end++;
    return true;
}

static Status cut_bounds(const PartitionCursor *cursor, const Vector **bounds, uint32_t count) {
    if (!*bounds || cursor->first == 0) return STATUS_OK;
    Vector *cut;
    TRY(ARENA_TAKE(cursor->arena, cut, count));
    for (uint32_t i = 0; i < count; i++)
        TRY(vector_select(cursor->arena, &(*bounds)[i], rows_in_order() + cursor->first,
                          cursor->end - cursor->first, &cut[i]));
    *bounds = cut;
    return STATUS_OK;
}

static Status open_piece(PartitionCursor *cursor) {
    if (cursor->part >= cursor->lookup->parts.count) return STATUS_OK;
    const Part *part = &cursor->lookup->parts.items[cursor->part];
    if (!part->index) return STATUS_OK;
    IndexProbe probe = *cursor->probe;
    probe.index = part->index;
    probe.range_count = cursor->end - cursor->first;
    if (probe.limit > 0) probe.limit -= cursor->found_count;
    arena_rewind(cursor->arena, cursor->empty);
    TRY(cut_bounds(cursor, &probe.equal, probe.equal_count));
    TRY(cut_bounds(cursor, &probe.low, 1));
    TRY(cut_bounds(cursor, &probe.high, 1));
    TRY(index_cursor_create(cursor->arena, part->program, &cursor->piece));
    return index_cursor_start(cursor->piece, &probe, cursor->options);
}

static Status finish_batch(PartitionCursor *cursor, Arena *scratch, Batch *batch, Row **ranges) {
    const PartitionLookup *lookup = cursor->lookup;
    const Row *in_piece = *ranges;
    cursor->found_count += batch->row_count;
    TRY(row_list_allocate(scratch, batch->row_count, ranges));
    for (Row row = 0; row < batch->row_count; row++) (*ranges)[row] = cursor->first + in_piece[row];
    if (!lookup->id_column) return STATUS_OK;
    Batch stored = *batch;
    TRY(batch_allocate(scratch, stored.column_count + 1, stored.row_count, batch));
    copy_bytes(batch->columns, stored.columns, stored.column_count * sizeof(Vector));
    batch->columns[stored.column_count] =
        vector_constant(lookup->id_column->type, &lookup->parts.items[cursor->part].id);
    return STATUS_OK;
}

Status partition_cursor_next(PartitionCursor *cursor, Arena *scratch, Batch *batch, Row **ranges) {
    for (;;) {
        if (cursor->piece) {
            ArenaMark mark = arena_mark(scratch);
            TRY(index_cursor_next(cursor->piece, scratch, batch, ranges));
            if (batch->row_count > 0) return finish_batch(cursor, scratch, batch, ranges);
            arena_rewind(scratch, mark);
            cursor->piece = NULL;
        }
        *batch = (Batch){0};
        if (!choose_piece(cursor)) return STATUS_OK;
        TRY(context_check_interrupt(scratch->context));
        TRY(open_piece(cursor));
    }
}
