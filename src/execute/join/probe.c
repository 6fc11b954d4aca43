#include "execute/join/probe.h"

Status key_pairs_compile(Compiler *compiler, JoinKeyList keys, bool holds_left, ColumnList streamed,
                         ColumnList held, KeyPairList *pairs) {
    LIST_EACH (key, keys) {
        KeyPair pair = {.nulls_match = key->nulls_match};
        TRY(compile_position(compiler, held, (holds_left ? key->left : key->right).id, &pair.held));
        TRY(compile_position(compiler, streamed, (holds_left ? key->right : key->left).id,
                             &pair.streamed));
        TRY(LIST_APPEND(compiler->arena, pairs, pair));
    }
    return STATUS_OK;
}

Status matcher_compile(Compiler *compiler, Operator *self, JoinKeyList keys, bool holds_left,
                       ColumnList streamed, ColumnList held, Matcher *matcher) {
    const JoinNode *node = &self->plan->join;
    TRY(key_pairs_compile(compiler, keys, holds_left, streamed, held, &matcher->keys));
    bool keeps_left = node->kind != JOIN_INNER && node->kind != JOIN_SEMI;
    matcher->tested_key_count = keys.count - node->keys.count;
    matcher->keeps_streamed = node->kind == JOIN_FULL || (keeps_left && !holds_left);
    matcher->judges_held = node->kind == JOIN_FULL || (node->kind != JOIN_INNER && holds_left);
    return join_logic_compile(compiler, self, streamed, held, node->mark_test, &matcher->logic);
}

// Flags the rows that have a NULL in a tested key.
static Status find_doubtful(const Matcher *matcher, Arena *arena, const Batch *rows, bool is_held,
                            uint8_t **is_doubtful) {
    TRY(ARENA_NEW(arena, *is_doubtful, rows->row_count));
    for (uint32_t i = matcher->keys.count - matcher->tested_key_count; i < matcher->keys.count;
         i++) {
        const KeyPair *pair = &matcher->keys.items[i];
        const Vector *key = &rows->columns[is_held ? pair->held : pair->streamed];
        for (Row row = 0; key->validity && row < rows->row_count; row++)
            (*is_doubtful)[row] |= vector_is_null(key, row);
    }
    return STATUS_OK;
}

Status held_rows_index(const Matcher *matcher, Operator *owner, Arena *arena, HeldRows *held) {
    const Rows *rows = &held->rows;
    held->dictionary_id = held_dictionary_id(owner, rows);
    TRY(join_table_build(owner, arena, rows, matcher->keys, NULL, &held->table));
    const JoinLogic *logic = &matcher->logic;
    if (join_emits_pairs(logic->kind) || (matcher->judges_held && logic->conditions))
        TRY(join_table_cluster(owner, arena, &held->table, &held->rows));
    if (matcher->tested_key_count == 0) return STATUS_OK;
    KeyPairList keys = matcher->keys;
    keys.count -= matcher->tested_key_count;
    uint8_t *is_doubtful;
    TRY(find_doubtful(matcher, arena, rows, true, &is_doubtful));
    TRY(ARENA_NEW(arena, held->doubtful, 2));
    TRY(join_table_build(owner, arena, rows, keys, NULL, &held->doubtful[0]));
    return join_table_build(owner, arena, rows, keys, is_doubtful, &held->doubtful[1]);
}

Status probe_start(Probe *probe, Lane *lane, const Batch *streamed, const HeldRows *held,
                   Verdict *held_verdicts) {
    *probe = (Probe){.streamed = *streamed, .held = held, .held_verdicts = held_verdicts};
    return join_table_find(&held->table, &lane->scratch, streamed, &probe->heads);
}

static JoinSides sides_of(const Probe *probe) {
    return (JoinSides){&probe->streamed, &probe->held->rows, probe->held->dictionary_id};
}

// With no chain longer than one row, the whole batch goes at once.
static Status take_heads(Probe *probe, Arena *arena, Pairs *pairs) {
    uint32_t row_count = probe->streamed.row_count, count = 0;
    const Row *restrict heads = probe->heads;
    probe->row = row_count;
    for (Row row = 0; row < row_count; row++) count += heads[row] != NO_ROW;
    *pairs = (Pairs){.held = heads, .count = count};
    if (count == row_count || count == 0) return STATUS_OK;
    Row *streamed, *held;
    TRY(row_list_allocate(arena, count, &streamed));
    TRY(row_list_allocate(arena, count, &held));
    for (Row row = 0, i = 0; row < row_count; row++) {
        streamed[i] = row;
        held[i] = heads[row];
        i += heads[row] != NO_ROW;
    }
    *pairs = (Pairs){streamed, held, count};
    return STATUS_OK;
}

static Status take_chains(Probe *probe, Arena *arena, Pairs *pairs) {
    const Row *restrict next = probe->held->table.next;
    if (!next) return take_heads(probe, arena, pairs);
    Row *streamed, *held, row = probe->row;
    uint64_t most = (uint64_t)(probe->streamed.row_count - row) * probe->held->rows.row_count;
    uint32_t room = (uint32_t)MIN(most, (uint64_t)BATCH_ROWS), count = 0;
    TRY(ARENA_TAKE(arena, streamed, room));
    TRY(ARENA_TAKE(arena, held, room));
    for (; row < probe->streamed.row_count; row++) {
        Row partner = probe->heads[row];
        for (; partner != NO_ROW && count < room; partner = next[partner]) {
            streamed[count] = row;
            held[count++] = partner;
        }
        if (partner == NO_ROW) continue;
        probe->heads[row] = partner;
        break;
    }
    probe->row = row;
    *pairs = (Pairs){streamed, held, count};
    return STATUS_OK;
}

// Like take_chains, for held rows that have no partner yet. After the verdicts comes a flag for
// each held row that says the rest of its chain has none such, so repeated keys cost little.
static Status take_unmatched(Probe *probe, Arena *arena, Pairs *pairs) {
    const JoinTable *table = &probe->held->table;
    if (!table->next) return take_chains(probe, arena, pairs);
    const Verdict *verdicts = probe->held_verdicts;
    uint8_t *is_settled = probe->held_verdicts + probe->held->rows.row_count;
    Row *streamed, *held;
    uint32_t count = 0;
    TRY(ARENA_TAKE(arena, streamed, BATCH_ROWS));
    TRY(ARENA_TAKE(arena, held, BATCH_ROWS));
    for (; probe->row < probe->streamed.row_count; probe->row++) {
        Row head = probe->heads[probe->row], partner = head;
        if (head == NO_ROW || __atomic_load_n(&is_settled[head], __ATOMIC_RELAXED)) continue;
        uint32_t first = count;
        for (; partner != NO_ROW && count < BATCH_ROWS; partner = table->next[partner]) {
            streamed[count] = probe->row;
            held[count] = partner;
            count += __atomic_load_n(&verdicts[partner], __ATOMIC_RELAXED) != VERDICT_MATCHED;
        }
        probe->heads[probe->row] = partner;
        if (partner != NO_ROW) break;
        if (count == first) __atomic_store_n(&is_settled[head], true, __ATOMIC_RELAXED);
    }
    *pairs = (Pairs){streamed, held, count};
    return STATUS_OK;
}

static Status test_pairs(const JoinLogic *logic, const JoinTable *table, Lane *lane,
                         const JoinSides *sides, Pairs *pairs) {
    if (pairs->count == 0) return STATUS_OK;
    TRY(join_table_verify(table, &lane->scratch, sides, pairs));
    return pairs_apply_conditions(logic, lane, sides, pairs);
}

static bool chain_decides(const JoinLogic *logic, const JoinTable *table) {
    return table->is_exact && !logic->conditions && !logic->mark_test;
}

// Walks all the chains a few steps at a time, and drops a row once its verdict is `enough`.
static Status judge_by_chains(const Probe *probe, const JoinLogic *logic, const JoinTable *table,
                              Lane *lane, Row *heads, Verdict enough, Verdict *verdicts) {
    Arena *arena = &lane->scratch;
    JoinSides sides = sides_of(probe);
    Row *active, *streamed, *held;
    uint32_t active_count = probe->streamed.row_count;
    uint32_t room = table->next ? BATCH_ROWS : active_count;
    TRY(ALLOCATED(active = arena_copy(arena, rows_in_order(), active_count * sizeof(Row))));
    TRY(ARENA_TAKE(arena, streamed, room));
    TRY(ARENA_TAKE(arena, held, room));
    ArenaMark mark = arena_mark(arena);
    for (uint32_t stride = 1;; stride = MIN(stride * 2, room)) {
        uint32_t kept = 0, count = 0;
        for (uint32_t i = 0; i < active_count; i++) {
            Row row = active[kept] = active[i];
            kept += (heads[row] != NO_ROW) & (verdicts[row] < enough);
        }
        if ((active_count = kept) == 0) return STATUS_OK;
        stride = MIN(stride, room / active_count);
        for (const Row *row = active; row < active + active_count; row++) {
            for (uint32_t step = 0; step < stride && heads[*row] != NO_ROW; step++) {
                streamed[count] = *row;
                held[count++] = heads[*row];
                heads[*row] = join_table_next(table, heads[*row]);
            }
        }
        Pairs pairs = {streamed, held, count};
        TRY(test_pairs(logic, table, lane, &sides, &pairs));
        TRY(pairs_judge(logic, lane, &sides, &pairs, false, verdicts));
        arena_rewind(arena, mark);
        if (count > BATCH_ROWS / 4) TRY(context_check_interrupt(lane->context));
    }
}

// A row with no partner is unknown if a NULL on either side stands in the way of one.
static Status judge_doubtful(const Probe *probe, const Matcher *matcher, Lane *lane,
                             Verdict *verdicts) {
    uint8_t *is_doubtful;
    TRY(find_doubtful(matcher, &lane->scratch, &probe->streamed, false, &is_doubtful));
    for (uint32_t i = 0; i < 2; i++) {
        const JoinTable *table = &probe->held->doubtful[i];
        Row *heads;
        TRY(join_table_find(table, &lane->scratch, &probe->streamed, &heads));
        for (Row row = 0; row < probe->streamed.row_count; row++)
            heads[row] = is_doubtful[row] == (i == 0) ? heads[row] : NO_ROW;
        TRY(judge_by_chains(probe, &matcher->logic, table, lane, heads, VERDICT_UNKNOWN, verdicts));
    }
    return STATUS_OK;
}

static Status judge_streamed(Probe *probe, const Matcher *matcher, Lane *lane, Batch *batch) {
    const JoinLogic *logic = &matcher->logic;
    const JoinTable *table = &probe->held->table;
    uint32_t count = probe->streamed.row_count;
    Verdict *verdicts;
    TRY(ARENA_NEW(&lane->scratch, verdicts, count));
    if (chain_decides(logic, table)) {
        const Row *restrict heads = probe->heads;
        for (Row row = 0; row < count; row++)
            verdicts[row] = heads[row] != NO_ROW ? VERDICT_MATCHED : 0;
    } else {
        TRY(judge_by_chains(probe, logic, table, lane, probe->heads, VERDICT_MATCHED, verdicts));
    }
    if (matcher->tested_key_count > 0) TRY(judge_doubtful(probe, matcher, lane, verdicts));
    TRY(batch_pick(&lane->scratch, &probe->streamed, logic->output.streamed, batch));
    return join_conclude(logic->kind, &lane->scratch, verdicts, batch);
}

// Whoever marks a chain's head marks the rest, so each chain is walked about once.
static void mark_chains(const Probe *probe) {
    Verdict *verdicts = probe->held_verdicts;
    for (Row row = 0; row < probe->streamed.row_count; row++) {
        Row partner = probe->heads[row];
        if (partner == NO_ROW || __atomic_load_n(&verdicts[partner], __ATOMIC_RELAXED)) continue;
        for (; partner != NO_ROW; partner = join_table_next(&probe->held->table, partner))
            __atomic_store_n(&verdicts[partner], VERDICT_MATCHED, __ATOMIC_RELAXED);
    }
}

Status probe_next(Probe *probe, Operator *self, const Matcher *matcher, Lane *lane, Batch *batch,
                  bool *is_last) {
    const JoinLogic *logic = &matcher->logic;
    const JoinTable *table = &probe->held->table;
    bool emits_pairs = join_emits_pairs(logic->kind);
    *is_last = true;
    if (!emits_pairs && !matcher->judges_held) return judge_streamed(probe, matcher, lane, batch);
    if (!emits_pairs && chain_decides(logic, table)) {
        mark_chains(probe);
        return STATUS_OK;
    }
    if (probe->row == probe->streamed.row_count) return STATUS_OK;
    JoinSides sides = sides_of(probe);
    Pairs pairs;
    TRY((emits_pairs ? take_chains : take_unmatched)(probe, &lane->scratch, &pairs));
    *is_last = probe->row == probe->streamed.row_count;
    TRY(test_pairs(logic, table, lane, &sides, &pairs));
    if (matcher->judges_held)
        TRY(pairs_judge(logic, lane, &sides, &pairs, true, probe->held_verdicts));
    if (!emits_pairs) return STATUS_OK;
    if (matcher->keeps_streamed)
        TRY(pairs_pad(&lane->scratch, &probe->padding, probe->row, &pairs));
    return pairs_emit(self, logic, lane, &sides, &pairs, batch, is_last);
}

Status probe_conclude_held(const Matcher *matcher, Arena *arena, const Rows *rows,
                           const Verdict *verdicts, Row start, uint32_t count, Batch *batch) {
    const PairLayout *output = &matcher->logic.output;
    uint32_t padded_count = output->streamed.count;
    TRY(batch_allocate(arena, output->columns.count, count, batch));
    for (uint32_t i = 0; i < padded_count; i++)
        batch->columns[i] = vector_null(output->columns.items[i].type);
    for (uint32_t i = 0; i < output->held.count; i++) {
        TRY(vector_slice(arena, &rows->columns[output->held.items[i]], start, count,
                         &batch->columns[padded_count + i]));
    }
    JoinKind kind = matcher->logic.kind;
    return join_conclude(join_emits_pairs(kind) ? JOIN_ANTI : kind, arena, verdicts + start, batch);
}
