// view/delta/lookup.c: joins a few rows to one table through an index, and notes which index.
#include "view/delta/delta.h"

// A probe costs about as much as scanning this many rows into a hash join. A clustered table has
// no columns to filter, and its rows are read one by one.
enum { SCANNED_ROWS_PER_PROBE = 24, CLUSTERED_ROWS_PER_PROBE = 2, MOST_EQUAL_KEYS = 32 };

typedef struct {
    Binding binding;
    const Expression *condition, *stored; // `stored` is the inner side as an index names it.
    bool is_optional;                     // It is one of the scan's own filters.
} Term;

typedef struct {
    Arena *arena;
    const Plan *scan;
    AssignmentList to_stored;
    const Expression *predicate; // The scan's filters, as an index names them. NULL for none.
    LIST(Term) terms;
} Lookup;

// The terms that an index serves.
typedef struct {
    const IndexDefinition *index;
    const Term *equal[MOST_EQUAL_KEYS], *low, *high;
    uint32_t equal_count;
    Reach reach;
} Access;

static Status start_lookup(Arena *arena, const Plan *plan, Lookup *lookup) {
    const ScanNode *scan = &plan->scan;
    *lookup = (Lookup){arena, plan};
    for (uint32_t i = 0; i < scan->read.count; i++) {
        if (scan->positions.items[i] >= scan->relation->columns.count) continue;
        Column stored = relation_column(scan->relation, scan->positions.items[i]);
        TRY(assign(arena, &lookup->to_stored, scan->read.items[i],
                   expression_column(arena, stored)));
    }
    if (scan->filters.count == 0) return STATUS_OK;
    TRY(ALLOCATED(lookup->predicate = expression_and(arena, scan->filters)));
    return expression_substitute(arena, &lookup->predicate, lookup->to_stored);
}

static Status add_terms(Lookup *lookup, ColumnList outer, ExpressionList conditions,
                        bool is_optional) {
    LIST_EACH (condition, conditions) {
        Term term = {.condition = *condition, .is_optional = is_optional};
        if (!binding_find(*condition, outer, lookup->scan->columns, &term.binding)) continue;
        if (!binding_is_equality(&term.binding) &&
            (is_optional || !binding_is_range(&term.binding)))
            continue;
        term.stored = term.binding.inner;
        if (expression_volatility(term.stored) != VOLATILITY_IMMUTABLE) continue;
        if (expression_can_fail(term.stored) &&
            !index_can_hold(lookup->scan, EXPRESSIONS(term.stored)))
            continue;
        TRY(expression_substitute(lookup->arena, &term.stored, lookup->to_stored));
        TRY(LIST_APPEND(lookup->arena, &lookup->terms, term));
    }
    return STATUS_OK;
}

static Status find_terms(Arena *arena, const Plan *driver, const Plan *scan,
                         ExpressionList conditions, Lookup *lookup) {
    TRY(start_lookup(arena, scan, lookup));
    TRY(add_terms(lookup, driver->columns, conditions, false));
    return add_terms(lookup, (ColumnList){0}, scan->scan.filters, true);
}

static const Term *find_term(const Lookup *lookup, const Expression *key, Comparison one,
                             Comparison other) {
    LIST_EACH (term, lookup->terms) {
        Comparison comparison = term->binding.comparison;
        if ((comparison == one || comparison == other) && expression_equal(term->stored, key))
            return term;
    }
    return NULL;
}

static bool serves(const Access *access, const Expression *key) {
    for (uint32_t i = 0; i < access->equal_count; i++) {
        if (expression_equal(access->equal[i]->stored, key)) return true;
    }
    return false;
}

// An index that leaves a term to be tested on each row could make a write read many of them.
static Reach rate_access(const Lookup *lookup, const Access *access, const IndexLayout *layout) {
    bool is_unique = layout->is_unique && access->equal_count == layout->keys.count,
         has_range = access->low || access->high;
    for (uint32_t i = 0; i < access->equal_count; i++) {
        is_unique &= layout->nulls_collide || access->equal[i]->binding.comparison == COMPARE_EQUAL;
    }
    if (is_unique) return REACH_ONE_ROW;
    Reach reach = has_range ? REACH_RANGE : REACH_SCAN;
    LIST_EACH (term, lookup->terms) {
        if (term->is_optional) continue;
        bool is_served =
            serves(access, term->stored) || (has_range && binding_is_range(&term->binding));
        if (!is_served && access->equal_count < MOST_EQUAL_KEYS) return REACH_SCAN;
        if (binding_is_equality(&term->binding)) reach = REACH_EQUAL;
    }
    return reach;
}

static Access try_layout(const Lookup *lookup, const IndexLayout *layout) {
    Access access = {0};
    LIST_EACH (key, layout->keys) {
        const Term *equal = find_term(lookup, key->expression, COMPARE_EQUAL, COMPARE_NOT_DISTINCT);
        if (equal && access.equal_count < MOST_EQUAL_KEYS) {
            access.equal[access.equal_count++] = equal;
            continue;
        }
        access.low = find_term(lookup, key->expression, COMPARE_GREATER, COMPARE_GREATER_EQUAL);
        access.high = find_term(lookup, key->expression, COMPARE_LESS, COMPARE_LESS_EQUAL);
        break;
    }
    access.reach = rate_access(lookup, &access, layout);
    return access;
}

static Access choose_access(const Lookup *lookup) {
    Access best = {.reach = REACH_SCAN};
    LIST_EACH (index, lookup->scan->scan.relation->indexes) {
        if ((!index->index && lookup->scan->scan.relation->kind != RELATION_PARTITIONED) ||
            (index->layout.predicate && !layout_has_predicate(&index->layout, lookup->predicate)))
            continue;
        Access access = try_layout(lookup, &index->layout);
        access.index = index;
        if (access.reach > best.reach) best = access;
    }
    return best;
}

static Status add_key(const Lookup *lookup, const Expression *key, IndexLayout *layout) {
    LIST_EACH (known, layout->keys) {
        if (expression_equal(known->expression, key)) return STATUS_OK;
    }
    // A key that can fail must not be computed for the rows that the filters reject.
    if (expression_can_fail(key)) layout->predicate = lookup->predicate;
    return LIST_APPEND(lookup->arena, &layout->keys, (IndexKey){key});
}

// The equalities, then one range.
static Status design_index(const Lookup *lookup, IndexLayout *layout) {
    *layout = (IndexLayout){0};
    LIST_EACH (term, lookup->terms) {
        if (term->is_optional || !binding_is_equality(&term->binding) ||
            layout->keys.count == MOST_EQUAL_KEYS)
            continue;
        TRY(add_key(lookup, term->stored, layout));
    }
    uint32_t equal_count = layout->keys.count;
    LIST_EACH (term, lookup->terms) {
        if (binding_is_range(&term->binding) && layout->keys.count == equal_count)
            TRY(add_key(lookup, term->stored, layout));
    }
    return STATUS_OK;
}

Status find_reach(Rewriter *rewriter, const Plan *driver, const Plan *plan,
                  ExpressionList conditions, Reach *reach) {
    *reach = REACH_CROSS;
    LIST_EACH (condition, conditions) {
        Binding binding;
        if (!reads_any(*condition, plan->columns) || !reads_any(*condition, driver->columns))
            continue;
        *reach = MAX(*reach, REACH_SCAN);
        if (!binding_find(*condition, driver->columns, plan->columns, &binding)) continue;
        if (binding_is_range(&binding)) *reach = MAX(*reach, REACH_RANGE);
        if (binding_is_equality(&binding)) *reach = REACH_EQUAL;
    }
    const Plan *scan;
    Lookup lookup;
    TRY(plan_as_scan(rewriter->arena, plan, &conditions, &scan));
    if (!scan) return STATUS_OK;
    TRY(find_terms(rewriter->arena, driver, scan, conditions, &lookup));
    if (choose_access(&lookup).reach == REACH_ONE_ROW) *reach = REACH_ONE_ROW;
    return STATUS_OK;
}

static bool is_used(const Access *access, const Expression *condition) {
    for (uint32_t i = 0; i < access->equal_count; i++) {
        if (access->equal[i]->condition == condition) return true;
    }
    return (access->low && access->low->condition == condition) ||
           (access->high && access->high->condition == condition);
}

static Status describe_range(Arena *arena, const Access *access, IndexRange *range) {
    for (uint32_t i = 0; i < access->equal_count; i++) {
        const Binding *binding = &access->equal[i]->binding;
        TRY(LIST_APPEND(arena, &range->equal, binding->outer));
        range->nulls_match |= (uint64_t)(binding->comparison == COMPARE_NOT_DISTINCT) << i;
    }
    if (access->low) range->low = access->low->binding.outer;
    if (access->high) range->high = access->high->binding.outer;
    range->excludes_low = access->low && access->low->binding.comparison == COMPARE_GREATER;
    range->excludes_high = access->high && access->high->binding.comparison == COMPARE_LESS;
    return STATUS_OK;
}

// A driver's row that fails its own conditions looks up NULL, which costs nothing and finds
// nothing.
static Status gate_range(Arena *arena, ExpressionList gates, IndexRange *range, bool *is_gated) {
    const Expression *gate = expression_and(arena, gates);
    *is_gated = range->low || range->high;
    for (uint32_t i = 0; i < range->equal.count; i++) {
        TRY(ALLOCATED(range->equal.items[i] = expression_when(arena, gate, range->equal.items[i])));
        *is_gated |= !(range->nulls_match >> i & 1);
    }
    if (range->low) TRY(ALLOCATED(range->low = expression_when(arena, gate, range->low)));
    if (range->high) TRY(ALLOCATED(range->high = expression_when(arena, gate, range->high)));
    return STATUS_OK;
}

static Status place_index_join(Arena *arena, const Plan **driver, ScanNode scan, IndexRange range,
                               JoinNode join) {
    TRY(LIST_APPEND(arena, &scan.ranges, range));
    TRY(ALLOCATED(join.lookup = arena_copy(arena, &scan, sizeof scan)));
    return ALLOCATED(*driver =
                         plan_new(arena, (Plan){PLAN_INDEX_JOIN, PLANS(*driver), .join = join}));
}

static Status join_through(Arena *arena, const Plan **driver, const Plan *plan,
                           const Access *access, JoinNode join) {
    ScanNode scan = plan->scan;
    IndexRange range = {0};
    ExpressionList rest = {0}, gates = {0};
    scan.index = access->index;
    TRY(describe_range(arena, access, &range));
    LIST_EACH (condition, join.conditions) {
        if (!is_used(access, *condition)) TRY(LIST_APPEND(arena, &rest, *condition));
    }
    TRY(conditions_take(arena, &rest, (*driver)->columns, &gates));
    TRY(conditions_take(arena, &rest, plan->columns, &scan.filters));
    bool is_gated = false;
    if (gates.count > 0) TRY(gate_range(arena, gates, &range, &is_gated));
    if (!is_gated) TRY(LIST_EXTEND(arena, &rest, gates));
    join.conditions = rest;
    if (join.kind >= JOIN_SEMI && rest.count == 0) scan.limit = 1;
    return place_index_join(arena, driver, scan, range, join);
}

// Stands in for the like indexes of partitions, or for one that is still to be made. In that case
// the plan is only good for its needs.
static const IndexDefinition *imagine_index(Arena *arena, const IndexLayout *layout) {
    return arena_copy(arena, &(IndexDefinition){.layout = *layout}, sizeof(IndexDefinition));
}

// Unless the table has an index that serves, each partition needs one of its own.
static Status need_partition_indexes(Rewriter *rewriter, const Lookup *lookup,
                                     RelationList partitions, Access *access) {
    IndexLayout layout;
    TRY(design_index(lookup, &layout));
    if (layout.keys.count == 0) return STATUS_OK;
    bool is_complete = true;
    LIST_EACH (partition, partitions) {
        IndexNeed need = {*partition, relation_index_like(*partition, &layout), layout};
        is_complete &= need.index != NULL;
        TRY(LIST_APPEND(rewriter->arena, &rewriter->needs, need));
    }
    if (!is_complete) return STATUS_OK;
    layout.name = "its partitions' indexes";
    *access = try_layout(lookup, &layout);
    return ALLOCATED(access->index = imagine_index(rewriter->arena, &layout));
}

static Status look_up_partitions(Rewriter *rewriter, uint64_t probe_count, const Plan **driver,
                                 const Lookup *lookup, JoinNode join) {
    Arena *arena = rewriter->arena;
    const Catalog *catalog = rewriter->query->catalog;
    Plan scan = *lookup->scan;
    RelationList *partitions = &scan.scan.partitions;
    Access access = choose_access(lookup);
    TRY(catalog_leaves(arena, catalog, scan.scan.relation, partitions));
    if (!access.index) TRY(need_partition_indexes(rewriter, lookup, *partitions, &access));
    if (access.index && !catalog_keys_find_partition(catalog, scan.scan.relation,
                                                     &access.index->layout, access.equal_count))
        probe_count *= partitions->count;
    if (access.index &&
        probe_count * SCANNED_ROWS_PER_PROBE <= catalog_row_count(catalog, scan.scan.relation))
        return join_through(arena, driver, &scan, &access, join);
    return ALLOCATED(
        *driver = plan_new(arena, (Plan){PLAN_JOIN, PLANS(*driver, lookup->scan), .join = join}));
}

static Status look_up(Rewriter *rewriter, uint64_t probe_count, const Plan **driver,
                      const Plan *scan, JoinNode join) {
    Arena *arena = rewriter->arena;
    const Relation *relation = scan->scan.relation;
    Lookup lookup;
    TRY(find_terms(arena, *driver, scan, join.conditions, &lookup));
    if (relation->kind == RELATION_PARTITIONED)
        return look_up_partitions(rewriter, probe_count, driver, &lookup, join);
    Access access = choose_access(&lookup);
    IndexNeed need = {relation, access.index};
    if (!access.index) TRY(design_index(&lookup, &need.layout));
    if (access.index || need.layout.keys.count > 0) TRY(LIST_APPEND(arena, &rewriter->needs, need));
    uint64_t probe_cost =
        relation->is_clustered ? CLUSTERED_ROWS_PER_PROBE : SCANNED_ROWS_PER_PROBE;
    if (access.index && probe_count * probe_cost <= table_row_count(relation->table)) {
        return join_through(arena, driver, scan, &access, join);
    }
    return ALLOCATED(*driver =
                         plan_new(arena, (Plan){PLAN_JOIN, PLANS(*driver, scan), .join = join}));
}

Status lookup_join(Rewriter *rewriter, const Plan **driver, const Plan *scan, JoinNode join) {
    return look_up(rewriter, rewriter->bulk_rows, driver, scan, join);
}

Status lookup_always(Rewriter *rewriter, const Plan **driver, const Plan *scan, JoinNode join) {
    return look_up(rewriter, 0, driver, scan, join);
}

static Status design_ordered_index(const Lookup *lookup, const OrderedSource *source,
                                   IndexLayout *layout) {
    *layout = (IndexLayout){.predicate = lookup->predicate};
    LIST_EACH (key, source->equal) TRY(LIST_APPEND(lookup->arena, &layout->keys, (IndexKey){*key}));
    for (uint32_t i = 0; i < source->ordered.count; i++) {
        TRY(LIST_APPEND(lookup->arena, &layout->keys,
                        (IndexKey){source->ordered.items[i], source->directions[i]}));
    }
    LIST_EACH (key, layout->keys)
        TRY(expression_substitute(lookup->arena, &key->expression, lookup->to_stored));
    return STATUS_OK;
}

Status find_ordered_index(Arena *arena, const OrderedSource *source, IndexNeed *need) {
    Lookup lookup;
    *need = (IndexNeed){source->scan->scan.relation};
    TRY(start_lookup(arena, source->scan, &lookup));
    TRY(design_ordered_index(&lookup, source, &need->layout));
    need->index = relation_index_like(need->relation, &need->layout);
    return STATUS_OK;
}

Status lookup_in_order(Rewriter *rewriter, const Plan **driver, const OrderedSource *source,
                       const OrderedProbe *probe) {
    Arena *arena = rewriter->arena;
    ScanNode scan = source->scan->scan;
    IndexNeed need;
    TRY(find_ordered_index(arena, source, &need));
    TRY(LIST_APPEND(arena, &rewriter->needs, need));
    rewriter->lacks_order |= !need.index;
    TRY(ALLOCATED(scan.index = need.index ? need.index : imagine_index(arena, &need.layout)));
    scan.filters = (ExpressionList){0}; // They are the index's predicate.
    scan.is_backward = probe->is_backward;
    scan.limit = probe->limit;
    uint64_t all_keys =
        probe->equal.count >= 64 ? UINT64_MAX : (UINT64_C(1) << probe->equal.count) - 1;
    IndexRange range = {probe->equal,        all_keys, probe->low, probe->high, probe->excludes_low,
                        probe->excludes_high};
    return place_index_join(arena, driver, scan, range, (JoinNode){probe->kind});
}
