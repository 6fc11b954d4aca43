#include "execute/source/table_access.h"

#include "execute/distribute/segments.h"
#include "execute/distribute/selector.h"
#include "plan/build.h"

static Status add_read_columns(Arena *arena, const ScanNode *scan, ColumnSet columns,
                               ScanShape *shape) {
    for (uint32_t i = 0; i < scan->read.count; i++) {
        uint32_t position = scan->positions.items[i];
        if (position == POSITION_PARTITION || position == POSITION_SEGMENT) continue;
        if (!column_set_contains(columns, scan->read.items[i].id)) continue;
        TRY(LIST_APPEND(arena, &shape->columns, scan->read.items[i]));
        TRY(LIST_APPEND(arena, &shape->positions, position));
    }
    return STATUS_OK;
}

// The partition and the segment are not stored.
static Status find_constants(const Compiler *compiler, const ScanNode *scan, const Relation *table,
                             AssignmentList *constants) {
    *constants = (AssignmentList){0};
    for (uint32_t i = 0; i < scan->read.count; i++) {
        uint32_t position = scan->positions.items[i];
        if (position != POSITION_PARTITION && position != POSITION_SEGMENT) continue;
        Column column = scan->read.items[i];
        uint32_t number = position == POSITION_PARTITION ? table->id : compiler->place.number;
        const Expression *value = expression_constant(compiler->arena, column.type,
                                                      value_from_integer(column.type, number));
        TRY(ALLOCATED(value));
        TRY(LIST_APPEND(compiler->arena, constants, (Assignment){column, value}));
    }
    return STATUS_OK;
}

Status compile_table_read(Compiler *compiler, Operator *self, const ScanNode *scan,
                          const Relation *table, ColumnSet wanted, const ScanProgram **program,
                          ColumnList *outputs) {
    Arena *arena = compiler->arena;
    ScanShape shape = {.table = table->table, .filters = scan->filters};
    AssignmentList constants;
    TRY(find_constants(compiler, scan, table, &constants));
    if (constants.count > 0) {
        TRY(LIST_UNSHARE(arena, &shape.filters));
        LIST_EACH (filter, shape.filters) TRY(expression_substitute(arena, filter, constants));
    }
    TRY(add_read_columns(arena, scan, wanted, &shape));
    *outputs = shape.columns;
    shape.output_count = outputs->count;
    ColumnSet filtered = {0};
    LIST_EACH (filter, scan->filters) {
        TRY(expression_add_columns(arena, *filter, &filtered));
        self->is_serial |= expression_needs_one_thread(*filter);
    }
    TRY(column_set_subtract(arena, &filtered, wanted));
    TRY(add_read_columns(arena, scan, filtered, &shape));
    return scan_compile(arena, &shape, program);
}

// Emits exactly the plan's columns, among which the partition and the segment are constants.
static Status compile_table_columns(Compiler *compiler, const Plan *plan, const Relation *table,
                                    Operator **top) {
    AssignmentList assignments = {0}, constants;
    TRY(find_constants(compiler, &plan->scan, table, &constants));
    TRY(assignment_pass(compiler->arena, &assignments, plan->columns));
    LIST_EACH (assignment, assignments)
        TRY(expression_substitute(compiler->arena, &assignment->expression, constants));
    return compile_assignments(compiler, top, assignments);
}

// The columns whose hash places a row: the placement's, or else its id. They are added to the scan.
static Status add_placement(Compiler *compiler, ScanNode *scan, ColumnList *keys) {
    const Relation *relation = scan->relation;
    NumberList positions = relation->placement.columns;
    if (positions.count == 0) TRY(LIST_APPEND(compiler->arena, &positions, POSITION_ROW_ID));
    LIST_EACH (position, positions) {
        Type type = *position == POSITION_ROW_ID ? type_of(TYPE_BIGINT)
                                                 : relation->columns.items[*position].type;
        Column key = query_new_column(compiler->query, type, "placement");
        TRY(LIST_APPEND(compiler->arena, keys, key));
        TRY(LIST_APPEND(compiler->arena, &scan->read, key));
        TRY(LIST_APPEND(compiler->arena, &scan->positions, *position));
    }
    return STATUS_OK;
}

Status compile_each_table(Compiler *compiler, const Plan *plan, TableCompiler *compile_table,
                          Operator **result) {
    ScanNode scan = plan->scan;
    ColumnList placement = {0};
    ColumnSet wanted = {0};
    if (scan.is_divided) TRY(add_placement(compiler, &scan, &placement));
    TRY(column_set_add_list(compiler->arena, &wanted, plan->columns));
    TRY(column_set_add_list(compiler->arena, &wanted, placement));
    bool is_partitioned = scan.relation->kind == RELATION_PARTITIONED;
    RelationList relations = is_partitioned ? scan.partitions : (RelationList){&scan.relation, 1};
    OperatorList tables = {0};
    LIST_EACH (table, relations) {
        TRY(compile_table(compiler, &scan, *table, wanted, result));
        if (scan.is_divided) TRY(compile_division(compiler, result, placement));
        if (is_partitioned || scan.is_divided || (*result)->columns.count != plan->columns.count)
            TRY(compile_table_columns(compiler, plan, *table, result));
        if (!is_partitioned) return STATUS_OK;
        if (scan.selection) TRY(compile_partition_gate(compiler, result, scan.selection, *table));
        TRY(LIST_APPEND(compiler->arena, &tables, *result));
    }
    return compile_concatenation(compiler, tables, plan->columns, result);
}

static const IndexDefinition *find_part(const Catalog *catalog, RelationId index,
                                        const Relation *table) {
    if (!table) return NULL;
    LIST_EACH (own, table->indexes) {
        if (own->id == index) return own;
    }
    const IndexDefinition *parent =
        find_part(catalog, index, catalog_relation(catalog, table->bound.parent));
    LIST_EACH (own, table->indexes) {
        if (parent && own->parent == parent->id) return own;
    }
    return NULL;
}

Status compile_table_index(Compiler *compiler, const IndexDefinition *index, const Relation *table,
                           const IndexDefinition **found) {
    *found = index->index ? index : find_part(compiler->query->catalog, index->id, table);
    if (*found) return STATUS_OK;
    return error_set(arena_error(compiler->arena), SQLSTATE_INTERNAL_ERROR,
                     "partition \"%s\" has no part of index \"%s\"", table->name,
                     index->layout.name);
}

Status compile_ranges(Compiler *compiler, Operator *self, const ScanNode *scan, const Index *index,
                      const IndexRange *ranges, uint32_t count, ColumnList input,
                      RangeProgram *program) {
    ExpressionList bounds = {0};
    for (const IndexRange *range = ranges; range < ranges + count; range++) {
        TRY(LIST_EXTEND(compiler->arena, &bounds, range->equal));
        if (range->low) TRY(LIST_APPEND(compiler->arena, &bounds, range->low));
        if (range->high) TRY(LIST_APPEND(compiler->arena, &bounds, range->high));
    }
    *program = (RangeProgram){.probe = {.index = index,
                                        .equal_count = ranges->equal.count,
                                        .nulls_match = ranges->nulls_match,
                                        .excludes_low = ranges->excludes_low,
                                        .excludes_high = ranges->excludes_high,
                                        .is_backward = scan->is_backward,
                                        .limit = scan->limit},
                              .range_count = count,
                              .bound_count = bounds.count / count,
                              .has_low = ranges->low != NULL,
                              .has_high = ranges->high != NULL};
    return compile_program(compiler, self, bounds, input, &program->bounds);
}

// Turns a one-row vector for each bound of each range into a vector for each bound.
static Status transpose_bounds(const RangeProgram *program, Arena *arena, Vector **bounds) {
    const Vector *cells = *bounds;
    TRY(ARENA_TAKE(arena, *bounds, program->bound_count));
    for (uint32_t i = 0; i < program->bound_count; i++) {
        Vector *bound = &(*bounds)[i];
        TRY(vector_allocate(arena, cells[i].type, program->range_count, bound));
        for (Row range = 0; range < program->range_count; range++) {
            Value value = vector_get(&cells[range * program->bound_count + i], 0);
            TRY(vector_set(arena, bound, program->range_count, range, &value));
        }
    }
    return STATUS_OK;
}

Status range_program_evaluate(const RangeProgram *program, Lane *lane, const Batch *input,
                              IndexProbe *probe) {
    *probe = program->probe;
    probe->range_count = program->range_count * input->row_count;
    if (!program->bounds) return STATUS_OK;
    Vector *bounds;
    TRY(ARENA_TAKE(&lane->scratch, bounds, program->range_count * program->bound_count));
    TRY(program_evaluate(program->bounds, &lane->evaluation, input, bounds));
    if (program->range_count > 1) TRY(transpose_bounds(program, &lane->scratch, &bounds));
    probe->equal = bounds;
    if (program->has_low) probe->low = &bounds[probe->equal_count];
    if (program->has_high) probe->high = &bounds[program->bound_count - 1];
    return STATUS_OK;
}
