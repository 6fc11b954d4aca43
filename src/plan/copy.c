// plan/copy.c: copies a tree under new column ids.
#include "plan/build.h"
#include "plan/walk.h"

typedef struct {
    uint32_t old_id, new_id;
} Renaming;

// Open addressing, at most half full. Zero is never an id.
typedef struct {
    Renaming *slots;
    uint32_t capacity, count;
} Renamings;

typedef struct {
    Query *query;
    Renamings columns, ctes;
} Copy;

static Renaming *find_slot(const Renamings *table, uint32_t id) {
    uint32_t at = (uint32_t)(hash_integer(id) >> 32) & (table->capacity - 1);
    while (table->slots[at].old_id != 0 && table->slots[at].old_id != id)
        at = (at + 1) & (table->capacity - 1);
    return &table->slots[at];
}

static uint32_t renamed(const Renamings *table, uint32_t id) {
    const Renaming *slot = table->count ? find_slot(table, id) : NULL;
    return slot && slot->old_id ? slot->new_id : id;
}

static Status add_renaming(Arena *arena, Renamings *table, uint32_t old_id, uint32_t new_id) {
    if (table->count * 2 >= table->capacity) {
        Renamings grown = {.capacity = MAX(table->capacity * 4, 16U), .count = table->count};
        TRY(ARENA_NEW(arena, grown.slots, grown.capacity));
        for (uint32_t i = 0; i < table->capacity; i++) {
            if (table->slots[i].old_id)
                *find_slot(&grown, table->slots[i].old_id) = table->slots[i];
        }
        *table = grown;
    }
    *find_slot(table, old_id) = (Renaming){old_id, new_id};
    table->count++;
    return STATUS_OK;
}

static Status note_definition(Arena *arena, Column *column, void *state) {
    Copy *copy = state;
    return add_renaming(arena, &copy->columns, column->id, ++copy->query->last_column);
}

static Status choose_new_ids(Copy *copy, const Plan *plan) {
    Arena *arena = copy->query->arena;
    TRY(context_check_stack(arena->context));
    if (plan->kind == PLAN_WITH || plan->kind == PLAN_RECURSIVE) {
        uint32_t cte = plan->kind == PLAN_WITH ? plan->with.cte : plan->union_all.cte;
        TRY(add_renaming(arena, &copy->ctes, cte + 1, ++copy->query->last_cte + 1));
    }
    LIST_EACH (input, plan->inputs) TRY(choose_new_ids(copy, *input));
    return plan_visit_node(plan, &(NodeVisitor){arena, copy, .defined_column = note_definition});
}

static Status rename_column(Arena *arena, Column *column, void *state) {
    column->id = renamed(&((Copy *)state)->columns, column->id);
    return STATUS_OK;
}

static Status rename_reference(Arena *arena, const Expression **expression, void *state) {
    if ((*expression)->kind != EXPRESSION_COLUMN) return STATUS_OK;
    Column column = (*expression)->column;
    TRY(rename_column(arena, &column, state));
    if (column.id == (*expression)->column.id) return STATUS_OK;
    return ALLOCATED(*expression = expression_column(arena, column));
}

static Status rename_in_expression(Arena *arena, const Expression **expression, void *state) {
    return expression_rewrite(arena, expression, rename_reference, state);
}

static uint32_t renamed_cte(const Copy *copy, uint32_t cte) {
    return renamed(&copy->ctes, cte + 1) - 1;
}

static Status rename_ctes(const Copy *copy, Plan *plan) {
    if (plan->kind == PLAN_WITH) plan->with.cte = renamed_cte(copy, plan->with.cte);
    if (plan->kind == PLAN_RECURSIVE) plan->union_all.cte = renamed_cte(copy, plan->union_all.cte);
    if (plan->kind != PLAN_CONSUMER) return STATUS_OK;
    uint32_t cte = renamed_cte(copy, plan->consumer.cte);
    if (cte == plan->consumer.cte) return STATUS_OK;
    plan->consumer.cte = cte;
    TRY(LIST_UNSHARE(copy->query->arena, &plan->consumer.sources));
    LIST_EACH (source, plan->consumer.sources) *source = renamed(&copy->columns, *source);
    return STATUS_OK;
}

static Status copy_tree(Copy *copy, const Plan **plan) {
    Arena *arena = copy->query->arena;
    TRY(context_check_stack(arena->context));
    Plan node = **plan;
    TRY(rename_ctes(copy, &node));
    TRY(LIST_UNSHARE(arena, &node.inputs));
    LIST_EACH (input, node.inputs) TRY(copy_tree(copy, input));
    const Plan *rewritten = &node;
    NodeVisitor visitor = {arena, copy, rename_in_expression, rename_column, rename_column};
    TRY(plan_rewrite_node(&rewritten, node.inputs, &visitor));
    *plan = rewritten;
    return STATUS_OK;
}

Status plan_copy(Query *query, const Plan **plan) {
    Copy copy = {.query = query};
    TRY(choose_new_ids(&copy, *plan));
    return copy_tree(&copy, plan);
}
