// Each level of partitioning evaluates its keys once, and searches its sorted bounds.
#include "execute/distribute/router.h"

#include <stdlib.h>

#include "execute/rows/rows.h"

// A range, one listed value, or one remainder, and where its rows go.
typedef struct {
    BoundValueList lower, upper;
    uint32_t modulus, remainder;
    uint32_t child;
} Route;

// A leaf, or a further level.
typedef struct {
    uint32_t leaf;
    const Router *router;
} Child;

struct Router {
    PartitionMethod method;
    const Program *keys; // For hashing, their hash.
    uint32_t key_count;
    LIST(Route) routes;
    LIST(Child) children;
    uint32_t default_child;
};

static int compare_routes(const void *left, const void *right) {
    const Route *a = left, *b = right;
    for (uint32_t i = 0; i < a->lower.count; i++) {
        const BoundValue *x = &a->lower.items[i], *y = &b->lower.items[i];
        int order = x->infinity || y->infinity ? x->infinity - y->infinity
                                               : value_compare(x->value->type, &x->value->constant,
                                                               &y->value->constant, (Direction){0});
        if (order != 0) return order;
    }
    if (a->modulus != b->modulus) return a->modulus < b->modulus ? -1 : 1;
    return (a->remainder > b->remainder) - (a->remainder < b->remainder);
}

static Status add_routes(Arena *arena, Router *router, const PartitionBound *bound) {
    uint32_t child = router->children.count;
    if (bound->is_default) {
        router->default_child = child;
        return STATUS_OK;
    }
    if (router->method != PARTITION_LIST)
        return LIST_APPEND(
            arena, &router->routes,
            (Route){bound->lower, bound->upper, bound->modulus, bound->remainder, child});
    LIST_EACH (value, bound->lower)
        TRY(LIST_APPEND(arena, &router->routes, (Route){{value, 1}, .child = child}));
    return STATUS_OK;
}

static Status compile_keys(Compiler *compiler, Operator *self, const Relation *relation,
                           Router *router) {
    ExpressionList keys = relation->partitioning.keys;
    ColumnList columns;
    const Expression *hash;
    if (router->method == PARTITION_HASH) {
        TRY(ALLOCATED(hash = expression_call(compiler->arena, "partition_hash", keys)));
        keys = (ExpressionList){&hash, 1};
    }
    router->key_count = keys.count;
    TRY(relation_columns(compiler->arena, relation, &columns));
    return compile_program(compiler, self, keys, columns, &router->keys);
}

static Status compile_child(Compiler *compiler, Operator *self, const Relation *relation,
                            uint32_t *leaf_count, Child *result) {
    Arena *arena = compiler->arena;
    *result = (Child){.leaf = *leaf_count};
    if (relation->kind != RELATION_PARTITIONED) {
        ++*leaf_count;
        return STATUS_OK;
    }
    Router *router;
    TRY(context_check_stack(arena->context));
    TRY(ARENA_NEW(arena, router, 1));
    router->method = relation->partitioning.method;
    router->default_child = NO_PARTITION;
    result->router = router;
    LIST_EACH (id, relation->partitioning.children) {
        const Relation *partition = catalog_relation(compiler->query->catalog, *id);
        Child child;
        TRY(add_routes(arena, router, &partition->bound));
        TRY(compile_child(compiler, self, partition, leaf_count, &child));
        TRY(LIST_APPEND(arena, &router->children, child));
    }
    if (router->routes.count > 1)
        qsort(router->routes.items, router->routes.count, sizeof(Route), compare_routes);
    return compile_keys(compiler, self, relation, router);
}

Status router_compile(Compiler *compiler, Operator *self, const Relation *relation,
                      const Router **router) {
    Child root;
    TRY(compile_child(compiler, self, relation, &(uint32_t){0}, &root));
    *router = root.router;
    return STATUS_OK;
}

static int compare_to_bound(const Vector *keys, Row row, BoundValueList bound) {
    for (uint32_t i = 0; i < bound.count; i++) {
        if (bound.items[i].infinity) return -bound.items[i].infinity;
        Value key = vector_get(&keys[i], row);
        int order =
            value_compare(keys[i].type, &key, &bound.items[i].value->constant, (Direction){0});
        if (order != 0) return order;
    }
    return 0;
}

static uint32_t find_by_value(const Router *router, const Vector *keys, Row row) {
    bool is_range = router->method == PARTITION_RANGE;
    for (uint32_t i = 0; is_range && i < router->key_count; i++) {
        if (vector_is_null(&keys[i], row)) return router->default_child;
    }
    const Route *last = NULL; // That begins at or before the keys.
    for (uint32_t low = 0, high = router->routes.count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (compare_to_bound(keys, row, router->routes.items[middle].lower) < 0) {
            high = middle;
        } else {
            last = &router->routes.items[middle];
            low = middle + 1;
        }
    }
    bool is_inside = last && (is_range ? compare_to_bound(keys, row, last->upper) < 0
                                       : compare_to_bound(keys, row, last->lower) == 0);
    return is_inside ? last->child : router->default_child;
}

// Each search ends at the row's remainder for one modulus, or else at the next modulus.
static uint32_t find_by_hash(const Router *router, int64_t hash) {
    const Route *routes = router->routes.items;
    for (uint32_t low = 0; low < router->routes.count;) {
        uint32_t modulus = routes[low].modulus, remainder = (uint32_t)(hash % modulus), start = low;
        for (uint32_t high = router->routes.count; low < high;) {
            uint32_t middle = (low + high) / 2;
            if (routes[middle].modulus == modulus && routes[middle].remainder <= remainder) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if (low > start && routes[low - 1].remainder == remainder) return routes[low - 1].child;
        while (low < router->routes.count && routes[low].modulus == modulus) low++;
    }
    return NO_PARTITION;
}

// Routes the rows that have the same child as the first one listed, and strikes them out.
static Status route_further(const Router *router, Lane *lane, const Batch *rows, Row first,
                            uint32_t *children, uint32_t *numbers) {
    ArenaMark mark = arena_mark(&lane->scratch);
    uint32_t child = children[first], count = 0, *found;
    Row *places;
    TRY(row_list_allocate(&lane->scratch, rows->row_count, &places));
    for (Row row = first; row < rows->row_count; row++) {
        if (children[row] == child) places[count++] = row;
    }
    Batch own;
    TRY(batch_select(&lane->scratch, rows, places, count, &own));
    TRY(ARENA_TAKE(&lane->scratch, found, count));
    TRY(router_find(router->children.items[child].router, lane, &own, found));
    for (uint32_t i = 0; i < count; i++) {
        numbers[places[i]] = found[i];
        children[places[i]] = NO_PARTITION;
    }
    arena_rewind(&lane->scratch, mark);
    return STATUS_OK;
}

Status router_find(const Router *router, Lane *lane, const Batch *rows, uint32_t *numbers) {
    Vector *keys;
    uint32_t *children;
    TRY(context_check_stack(lane->context));
    TRY(ARENA_TAKE(&lane->scratch, keys, router->key_count));
    TRY(ARENA_TAKE(&lane->scratch, children, rows->row_count));
    TRY(program_evaluate(router->keys, &lane->evaluation, rows, keys));
    for (Row row = 0; row < rows->row_count; row++) {
        numbers[row] = NO_PARTITION;
        children[row] = router->method == PARTITION_HASH
                            ? find_by_hash(router, vector_get(keys, row).int64)
                            : find_by_value(router, keys, row);
    }
    for (Row row = 0; row < rows->row_count; row++) {
        if (children[row] == NO_PARTITION) continue;
        const Child *child = &router->children.items[children[row]];
        numbers[row] = child->leaf;
        if (child->router) TRY(route_further(router, lane, rows, row, children, numbers));
    }
    return STATUS_OK;
}
