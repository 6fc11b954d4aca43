#include "execute/join/pairs.h"

static Status add_tested_columns(Arena *arena, const JoinNode *join, const Expression *mark_test,
                                 ColumnSet *tested) {
    LIST_EACH (condition, join->conditions) TRY(expression_add_columns(arena, *condition, tested));
    return mark_test ? expression_add_columns(arena, mark_test, tested) : STATUS_OK;
}

Status join_add_needed_columns(Arena *arena, const Plan *plan, ColumnSet *needed) {
    TRY(column_set_add_list(arena, needed, plan->columns));
    return add_tested_columns(arena, &plan->join, plan->join.mark_test, needed);
}

static Status pick_side(Arena *arena, ColumnList side, ColumnSet wanted, NumberList *positions,
                        ColumnList *columns) {
    for (uint32_t i = 0; i < side.count; i++) {
        if (!column_set_contains(wanted, side.items[i].id)) continue;
        TRY(LIST_APPEND(arena, positions, i));
        TRY(LIST_APPEND(arena, columns, side.items[i]));
    }
    return STATUS_OK;
}

static Status compile_layout(Arena *arena, ColumnList streamed, ColumnList held, ColumnSet wanted,
                             PairLayout *layout) {
    TRY(pick_side(arena, streamed, wanted, &layout->streamed, &layout->columns));
    return pick_side(arena, held, wanted, &layout->held, &layout->columns);
}

Status join_logic_compile(Compiler *compiler, Operator *self, ColumnList streamed, ColumnList held,
                          const Expression *mark_test, JoinLogic *logic) {
    Arena *arena = compiler->arena;
    const JoinNode *join = &self->plan->join;
    ColumnSet emitted = {0}, tested = {0};
    TRY(column_set_add_list(arena, &emitted, self->plan->columns));
    TRY(add_tested_columns(arena, join, mark_test, &tested));
    logic->kind = join->kind;
    TRY(compile_layout(arena, streamed, held, emitted, &logic->output));
    TRY(compile_layout(arena, streamed, held, tested, &logic->tested));
    self->columns = logic->output.columns;
    if (join->kind == JOIN_MARK) TRY(LIST_APPEND(arena, &self->columns, join->mark));
    ColumnList input = logic->tested.columns;
    if (mark_test)
        TRY(compile_program(compiler, self, EXPRESSIONS(mark_test), input, &logic->mark_test));
    return compile_program(compiler, self, join->conditions, input, &logic->conditions);
}

Status pairs_of_run(Arena *arena, Row streamed_row, Row first, uint32_t count, Pairs *pairs) {
    Row *restrict streamed, *restrict held;
    TRY(ARENA_TAKE(arena, streamed, count));
    TRY(ARENA_TAKE(arena, held, count));
    for (uint32_t i = 0; i < count; i++) {
        streamed[i] = streamed_row;
        held[i] = first + i;
    }
    *pairs = (Pairs){streamed, held, count, .is_run = true};
    return STATUS_OK;
}

static Status view_held_column(Arena *arena, const JoinSides *sides, uint32_t position,
                               const Pairs *pairs, Vector *view) {
    const Vector *column = &sides->held->columns[position];
    if (pairs->is_padded)
        return vector_gather_padded(arena, column, pairs->held, pairs->count, view);
    *view = *column;
    if (column->shape == VECTOR_FLAT && sides->held->row_count == 1) view->shape = VECTOR_CONSTANT;
    if (!pairs->held || view->shape == VECTOR_CONSTANT) return STATUS_OK;
    TRY(vector_select(arena, column, pairs->held, pairs->count, view));
    if (sides->dictionary_id) {
        view->dictionary_id = sides->dictionary_id + position;
        view->slot_count = sides->held->row_count;
    }
    return STATUS_OK;
}

// A constant against a flat vector is what comparisons do fastest.
static Status view_run(Arena *arena, const PairLayout *layout, const JoinSides *sides,
                       const Pairs *pairs, Vector *view) {
    LIST_EACH (position, layout->streamed) {
        const Vector *column = &sides->streamed->columns[*position];
        Row row = pairs->streamed[0];
        *view++ = vector_is_null(column, row) ? vector_null(column->type)
                                              : (Vector){column->type, VECTOR_CONSTANT,
                                                         .values = (void *)vector_at(column, row)};
    }
    LIST_EACH (position, layout->held)
        TRY(vector_slice(arena, &sides->held->columns[*position], pairs->held[0], pairs->count,
                         view++));
    return STATUS_OK;
}

static Status pairs_view(Arena *arena, const PairLayout *layout, const JoinSides *sides,
                         const Pairs *pairs, Batch *batch) {
    uint32_t streamed_count = layout->streamed.count;
    TRY(batch_allocate(arena, layout->columns.count, pairs->count, batch));
    Vector *columns = batch->columns;
    if (pairs->is_run) return view_run(arena, layout, sides, pairs, columns);
    for (uint32_t i = 0; i < streamed_count; i++)
        columns[i] = sides->streamed->columns[layout->streamed.items[i]];
    if (pairs->streamed && streamed_count > 0) {
        Batch view = {columns, streamed_count, sides->streamed->row_count};
        TRY(batch_select(arena, &view, pairs->streamed, pairs->count, &view));
        memcpy(columns, view.columns, streamed_count * sizeof *columns);
    }
    for (uint32_t i = 0; i < layout->held.count; i++)
        TRY(view_held_column(arena, sides, layout->held.items[i], pairs,
                             &columns[streamed_count + i]));
    return STATUS_OK;
}

static Status narrow_side(Arena *arena, const Row **rows, const Row *kept, uint32_t count) {
    Row *narrowed = NULL;
    if (*rows) TRY(ARENA_TAKE(arena, narrowed, count));
    for (uint32_t i = 0; narrowed && i < count; i++) narrowed[i] = (*rows)[kept[i]];
    *rows = narrowed ? narrowed : kept;
    return STATUS_OK;
}

Status pairs_narrow(Arena *arena, Pairs *pairs, Row *kept, uint32_t count) {
    if (count == pairs->count) return STATUS_OK;
    pairs->count = count;
    pairs->is_run = false;
    TRY(narrow_side(arena, &pairs->streamed, kept, count));
    return narrow_side(arena, &pairs->held, kept, count);
}

Status pairs_apply_conditions(const JoinLogic *logic, Lane *lane, const JoinSides *sides,
                              Pairs *pairs) {
    if (!logic->conditions || pairs->count == 0) return STATUS_OK;
    Batch tested;
    Row *kept;
    uint32_t count;
    TRY(pairs_view(&lane->scratch, &logic->tested, sides, pairs, &tested));
    TRY(row_list_allocate(&lane->scratch, pairs->count, &kept));
    TRY(program_select(logic->conditions, &lane->evaluation, &tested, kept, &count));
    return pairs_narrow(&lane->scratch, pairs, kept, count);
}

Status pairs_judge(const JoinLogic *logic, Lane *lane, const JoinSides *sides, const Pairs *pairs,
                   bool judges_held, Verdict *verdicts) {
    if (pairs->count == 0) return STATUS_OK;
    const Row *rows = judges_held ? pairs->held : pairs->streamed;
    if (!rows) rows = rows_in_order();
    if (!logic->mark_test) {
        for (uint32_t i = 0; i < pairs->count; i++)
            __atomic_store_n(&verdicts[rows[i]], VERDICT_MATCHED, __ATOMIC_RELAXED);
        return STATUS_OK;
    }
    Batch tested;
    Vector results;
    TRY(pairs_view(&lane->scratch, &logic->tested, sides, pairs, &tested));
    TRY(program_evaluate(logic->mark_test, &lane->evaluation, &tested, &results));
    for (uint32_t i = 0; i < pairs->count; i++) {
        Verdict verdict =
            vector_is_true(&results, i) ? VERDICT_MATCHED : vector_is_null(&results, i);
        if (verdict > __atomic_load_n(&verdicts[rows[i]], __ATOMIC_RELAXED))
            __atomic_fetch_or(&verdicts[rows[i]], verdict, __ATOMIC_RELAXED);
    }
    return STATUS_OK;
}

Status pairs_pad(Arena *arena, Padding *padding, Row end, Pairs *pairs) {
    const Row *old_streamed = pairs->streamed ? pairs->streamed : rows_in_order();
    const Row *old_held = pairs->held ? pairs->held : rows_in_order();
    Row *streamed, *held, next = padding->next;
    uint32_t count = 0, room = pairs->count + (end - MIN(next, end));
    TRY(ARENA_TAKE(arena, streamed, room));
    TRY(ARENA_TAKE(arena, held, room));
    for (uint32_t i = 0; i <= pairs->count; i++) {
        Row row = i < pairs->count ? old_streamed[i] : end;
        for (; next < row; count++) {
            streamed[count] = next++;
            held[count] = NO_ROW;
        }
        if (i == pairs->count) break;
        streamed[count] = row;
        held[count++] = old_held[i];
        next = row + 1;
    }
    padding->next = next;
    if (count > pairs->count) *pairs = (Pairs){streamed, held, count, true};
    return STATUS_OK;
}

Status pairs_emit(Operator *self, const JoinLogic *logic, Lane *lane, const JoinSides *sides,
                  const Pairs *pairs, Batch *batch, bool *is_last) {
    if (pairs->count == 0) return STATUS_OK;
    Pairs first = *pairs;
    first.count = MIN(first.count, (uint32_t)BATCH_ROWS);
    TRY(pairs_view(&lane->scratch, &logic->output, sides, &first, batch));
    if (first.count == pairs->count) return STATUS_OK;
    Pairs rest = {pairs->streamed + BATCH_ROWS, pairs->held + BATCH_ROWS, pairs->count - BATCH_ROWS,
                  true};
    Batch second;
    TRY(pairs_view(&lane->scratch, &logic->output, sides, &rest, &second));
    *is_last = false;
    return lane_postpone(lane, self, &second);
}

static Status add_marks(Arena *arena, const Verdict *verdicts, Batch *batch) {
    Batch input = *batch;
    TRY(batch_allocate(arena, input.column_count + 1, input.row_count, batch));
    copy_bytes(batch->columns, input.columns, input.column_count * sizeof(Vector));
    Vector *marks = &batch->columns[input.column_count];
    TRY(vector_allocate(arena, type_of(TYPE_BOOLEAN), input.row_count, marks));
    for (Row row = 0; row < input.row_count; row++) {
        ((uint8_t *)marks->values)[row] = verdicts[row] == VERDICT_MATCHED;
        if (verdicts[row] == VERDICT_UNKNOWN)
            TRY(vector_set_null(arena, marks, input.row_count, row));
    }
    return STATUS_OK;
}

Status join_conclude(JoinKind kind, Arena *arena, const Verdict *verdicts, Batch *batch) {
    if (kind == JOIN_MARK) return add_marks(arena, verdicts, batch);
    Row *rows;
    TRY(row_list_allocate(arena, batch->row_count, &rows));
    uint32_t count = 0;
    Verdict wanted = kind == JOIN_SEMI ? VERDICT_MATCHED : VERDICT_NONE;
    for (Row row = 0; row < batch->row_count; row++) {
        rows[count] = row;
        count += verdicts[row] == wanted;
    }
    return count == batch->row_count ? STATUS_OK : batch_select(arena, batch, rows, count, batch);
}

Status join_push_filter(Operator *self, Operator *left, Operator *right, ColumnId column,
                        JoinFilter *filter) {
    const JoinNode *join = &self->plan->join;
    if (join->kind == JOIN_FULL) return STATUS_OK;
    if (join->kind == JOIN_INNER) TRY(operator_push_filter(right, column, filter));
    TRY(operator_push_filter(left, column, filter));
    double scanned_rows = filter->scanned_rows;
    LIST_EACH (key, join->keys) {
        if (key->right.id == column && join->kind == JOIN_INNER)
            return operator_push_filter(left, key->left.id, filter);
        if (key->left.id != column) continue;
        TRY(operator_push_filter(right, key->right.id, filter));
        bool only_drops = join->kind == JOIN_INNER || join->kind == JOIN_SEMI;
        return only_drops || filter->scanned_rows == scanned_rows
                   ? STATUS_OK
                   : operator_add_guard(self, column, filter);
    }
    return STATUS_OK;
}
