#include "optimize/reducer/steps.h"

// The latest set of the values of some classes.
typedef struct {
    Bits classes;
    uint32_t message, sender;
    Bits known_by; // The members whose rows are all in it.
    bool is_final; // It has exactly the values that joined rows have.
} LatestSet;

typedef struct {
    const Plan *origin; // The member's plan, as the query has it.
    uint32_t relation;
    uint32_t last_step;
    Column weight;
    uint32_t tally;        // Sent to its parent in the first sweep.
    uint32_t parent_tally; // Sent by its parent in the second.
    const Plan *late_scan; // Fetches its read columns by row id, once the rows are known.
    Column row_id, late_row_id;
} MemberState;

typedef struct {
    Optimizer *optimizer;
    Arena *arena;
    const ReducerGraph *graph;
    const Schedule *schedule;
    ReducerProgram *program;
    ReducerNode *node;
    MemberState *members;
    LIST(LatestSet) sets;
    uint32_t member; // Of the step at hand, which is the last.
} Builder;

static ReducerStep *current_step(const Builder *builder) {
    return &builder->node->steps.items[builder->node->steps.count - 1];
}

static Bits children_of(const Builder *builder, uint32_t member) {
    Bits children = 0;
    for (uint32_t i = 0; i < builder->graph->members.count; i++) {
        if (builder->schedule->parents[i] == member) children |= bit(i);
    }
    return children;
}

static LatestSet *latest_set(const Builder *builder, Bits classes) {
    LIST_EACH (set, builder->sets) {
        if (set->classes == classes) return set;
    }
    return NULL;
}

static Status use_message(Builder *builder, MessageUseList *uses, uint32_t message, Bits classes) {
    MessageUse use = {message};
    const Member *member = &builder->graph->members.items[builder->member];
    BITS_EACH (class, classes) TRY(LIST_APPEND(builder->arena, &use.key, member->keys[class]));
    return LIST_APPEND(builder->arena, uses, use);
}

static Status begin_step(Builder *builder, uint32_t member, Sweep sweep) {
    MemberState *state = &builder->members[member];
    ReducerStep step = {state->relation, sweep, state->last_step};
    if (state->last_step != REDUCER_NONE) builder->node->steps.items[state->last_step].holds = true;
    state->last_step = builder->node->steps.count;
    builder->member = member;
    return LIST_APPEND(builder->arena, &builder->node->steps, step);
}

static Status test_key(Builder *builder, Bits classes) {
    LatestSet *set = latest_set(builder, classes);
    if (!set || (set->known_by & bit(builder->member))) return STATUS_OK;
    set->known_by |= bit(builder->member);
    ReducerStep *step = current_step(builder);
    TRY(use_message(builder, &step->tests, set->message, classes));
    step->tests.items[step->tests.count - 1].is_left_to_scan =
        step->source == REDUCER_NONE && !has_many_bits(classes) &&
        builder->graph->members.items[builder->member].is_scan;
    return STATUS_OK;
}

static Status test_each_class(Builder *builder) {
    BITS_EACH (class, builder->graph->members.items[builder->member].classes)
        TRY(test_key(builder, bit(class)));
    return STATUS_OK;
}

static Status add_message(Builder *builder, ReducerMessage message, Bits classes,
                          uint32_t *number) {
    message.packs_key =
        __builtin_popcountll(classes) == 2 && !(classes & ~builder->graph->narrow_classes);
    *number = builder->node->messages.count;
    return LIST_APPEND(builder->arena, &builder->node->messages, message);
}

static bool may_be_null(const Member *member, Bits classes) {
    BITS_EACH (class, classes) {
        if (!column_set_contains(member->plan->properties->not_null, member->keys[class].id))
            return true;
    }
    return false;
}

// The step has tested the set that this one replaces, so a key's sets only ever shrink.
static Status send_set(Builder *builder, Bits classes, bool is_final) {
    LatestSet set = {classes, .sender = builder->member, .known_by = bit(builder->member),
                     .is_final = is_final};
    ReducerMessage message = {.domain = REDUCER_NONE};
    LatestSet *old = latest_set(builder, classes);
    if (!classes || (old && old->is_final)) return STATUS_OK;
    const ReducerStep *step = current_step(builder);
    bool repeats_early_step = old && old->sender == builder->member && step->tests.count == 0 &&
                              step->sweep == SWEEP_FIRST && !is_final;
    if (repeats_early_step) return STATUS_OK;
    LIST_EACH (member, builder->graph->members) {
        if (!(classes & ~member->classes)) message.expected_probes += member->stored_rows;
    }
    TRY(add_message(builder, message, classes, &set.message));
    if (!old && may_be_null(&builder->graph->members.items[builder->member], classes))
        set.known_by = 0;
    if (old) *old = set;
    if (!old) TRY(LIST_APPEND(builder->arena, &builder->sets, set));
    return use_message(builder, &current_step(builder)->sends, set.message, classes);
}

static Status send_tally(Builder *builder, Bits classes, uint32_t domain, uint32_t *tally) {
    TRY(add_message(builder, (ReducerMessage){true, domain}, classes, tally));
    return use_message(builder, &current_step(builder)->sends, *tally, classes);
}

static uint32_t domain_of(const Builder *builder, Bits classes) {
    return classes ? latest_set(builder, classes)->message : REDUCER_NONE;
}

static Status thin_later_scans(Builder *builder, Bits classes) {
    BITS_EACH (class, classes) TRY(send_set(builder, bit(class), false));
    return STATUS_OK;
}

// Keeps the rows that have a partner in every child, and weighs them by how many they have.
static Status absorb_children(Builder *builder) {
    MemberState *state = &builder->members[builder->member];
    TRY(test_each_class(builder));
    BITS_EACH (child, children_of(builder, builder->member)) {
        Bits edge = builder->schedule->edges[child];
        uint32_t tally = builder->members[child].tally;
        TRY(test_key(builder, edge));
        if (tally == REDUCER_NONE) continue;
        TRY(use_message(builder, &current_step(builder)->factors, tally, edge));
        current_step(builder)->weight = state->weight;
    }
    return STATUS_OK;
}

static Status needs_tally(const Builder *builder, uint32_t member, bool *needs) {
    const Member *own = &builder->graph->members.items[member];
    *needs = builder->graph->counted & bit(member);
    if (!*needs || builder->schedule->parents[member] == REDUCER_NONE) {
        *needs = false;
        return STATUS_OK;
    }
    BITS_EACH (child, children_of(builder, member)) {
        if (builder->members[child].tally != REDUCER_NONE) return STATUS_OK;
    }
    bool is_unique;
    TRY(member_is_unique_on(builder->arena, own, builder->schedule->edges[member], &is_unique));
    *needs = !is_unique;
    return STATUS_OK;
}

static Status take_turn(Builder *builder, const Visit *visit) {
    uint32_t member = visit->member;
    Bits edge = builder->schedule->edges[member];
    bool tallies;
    TRY(needs_tally(builder, member, &tallies));
    if (tallies && edge && !latest_set(builder, edge)) {
        TRY(begin_step(builder, member, SWEEP_EARLY));
        TRY(test_each_class(builder));
        TRY(send_set(builder, edge, false));
    }
    TRY(begin_step(builder, member, SWEEP_FIRST));
    TRY(absorb_children(builder));
    TRY(test_key(builder, edge));
    if (tallies)
        TRY(send_tally(builder, edge, domain_of(builder, edge), &builder->members[member].tally));
    TRY(send_set(builder, edge, false));
    return has_many_bits(edge) ? thin_later_scans(builder, edge & visit->unread) : STATUS_OK;
}

static Status emit_leaf(Builder *builder, ColumnList columns) {
    ReducerStep *step = current_step(builder);
    Leaf leaf = {builder->member, .weight = step->weight};
    bool is_counting_root = builder->graph->counts_at_root && step->sweep == SWEEP_FIRST;
    if (!is_counting_root && !(builder->graph->weighted & bit(leaf.member)))
        leaf.weight = (Column){0};
    if (leaf.weight.id) TRY(LIST_APPEND(builder->arena, &columns, leaf.weight));
    step->emits = true;
    step->kept = columns;
    ReducedNode reduced = {
        builder->node->steps.count - 1, builder->node->relations.items[step->relation].name,
        columns, builder->schedule->rows[leaf.member], builder->members[leaf.member].origin};
    TRY(ALLOCATED(leaf.plan =
                      plan_new(builder->arena, (Plan){.kind = PLAN_REDUCED, .reduced = reduced})));
    return LIST_APPEND(builder->arena, &builder->program->leaves, leaf);
}

static Status add_missing(Arena *arena, ColumnList *columns, ColumnList more) {
    LIST_EACH (column, more) {
        if (column_list_find(*columns, column->id) < 0) TRY(LIST_APPEND(arena, columns, *column));
    }
    return STATUS_OK;
}

static Status emit_core_member(Builder *builder, uint32_t member) {
    const Member *own = &builder->graph->members.items[member];
    ColumnList columns = own->read;
    bool is_held = builder->members[member].last_step != REDUCER_NONE;
    TRY(begin_step(builder, member, is_held ? SWEEP_SECOND : SWEEP_FIRST));
    TRY(absorb_children(builder));
    BITS_EACH (class, graph_shared_classes(builder->graph, member, builder->graph->core))
        TRY(add_missing(builder->arena, &columns, (ColumnList){&own->keys[class], 1}));
    return emit_leaf(builder, columns);
}

static Status sweep_up(Builder *builder) {
    const Schedule *schedule = builder->schedule;
    Bits core = builder->graph->core;
    for (uint32_t i = 0; i < schedule->visit_count; i++) {
        const Visit *visit = &schedule->visits[i];
        if (visit->is_turn) {
            TRY(take_turn(builder, visit));
            continue;
        }
        // The last of a core is never held: it streams into the body.
        if (i + 1 == schedule->visit_count) break;
        bool is_core = core & bit(visit->member);
        Bits wanted = visit->unread;
        if (is_core) wanted |= graph_shared_classes(builder->graph, visit->member, core);
        TRY(begin_step(builder, visit->member, is_core ? SWEEP_FIRST : SWEEP_EARLY));
        TRY(test_each_class(builder));
        TRY(thin_later_scans(builder,
                             wanted & builder->graph->members.items[visit->member].classes));
    }
    return STATUS_OK;
}

// A step of the second sweep, whose weights count the joined rows that each row is a part of.
static Status revisit(Builder *builder, uint32_t member) {
    MemberState *state = &builder->members[member];
    Bits edge = builder->schedule->edges[member];
    TRY(begin_step(builder, member, SWEEP_SECOND));
    TRY(test_key(builder, edge));
    if (!(builder->schedule->on_weighted_path & bit(member))) return STATUS_OK;
    ReducerStep *step = current_step(builder);
    step->weight = state->weight;
    if (state->parent_tally == REDUCER_NONE) return STATUS_OK;
    TRY(use_message(builder, &step->factors, state->parent_tally, edge));
    if (state->tally != REDUCER_NONE)
        TRY(use_message(builder, &step->divisors, state->tally, edge));
    state->parent_tally = REDUCER_NONE;
    return STATUS_OK;
}

// A child across two trees gets a tally even if it has no use for it, so that it waits for this
// step.
static Status send_to_children(Builder *builder, Bits children) {
    const Schedule *schedule = builder->schedule;
    BITS_EACH (child, children) {
        Bits edge = schedule->edges[child];
        if (edge && !(schedule->on_weighted_path & bit(child))) continue;
        TRY(send_tally(builder, edge, domain_of(builder, edge),
                       &builder->members[child].parent_tally));
    }
    BITS_EACH (child, children) TRY(send_set(builder, schedule->edges[child], true));
    return STATUS_OK;
}

static Status fetch_late(Builder *builder, uint32_t member) {
    MemberState *state = &builder->members[member];
    const Member *own = &builder->graph->members.items[member];
    ReducerMessage message = {.domain = REDUCER_NONE, .expected_probes = own->stored_rows};
    MessageUse sent = {0}, tested = {.is_left_to_scan = true};
    TRY(add_message(builder, message, 0, &sent.message));
    tested.message = sent.message;
    TRY(LIST_APPEND(builder->arena, &sent.key, state->row_id));
    TRY(LIST_APPEND(builder->arena, &tested.key, state->late_row_id));
    TRY(LIST_APPEND(builder->arena, &current_step(builder)->sends, sent));
    ReducerStep step = {state->relation - 1, SWEEP_SECOND, REDUCER_NONE};
    TRY(LIST_APPEND(builder->arena, &step.tests, tested));
    TRY(LIST_APPEND(builder->arena, &builder->node->steps, step));
    return emit_leaf(builder, own->read);
}

static Status sweep_down(Builder *builder) {
    const ReducerGraph *graph = builder->graph;
    const Schedule *schedule = builder->schedule;
    for (uint32_t i = graph->members.count; i-- > 0;) {
        uint32_t member = schedule->sweep[i];
        bool is_root = schedule->parents[member] == REDUCER_NONE;
        if (!is_root && !(schedule->on_path & bit(member))) continue;
        Bits children = children_of(builder, member) & schedule->on_path;
        if (!is_root) TRY(revisit(builder, member));
        TRY(send_to_children(builder, children));
        if (!(graph->outputs & bit(member)) && !(is_root && graph->counts_at_root)) continue;
        if (builder->members[member].late_scan) {
            TRY(fetch_late(builder, member));
            continue;
        }
        // Only the root's leaf may send, since the body reads the others in any order.
        if (children && !is_root) TRY(revisit(builder, member));
        TRY(emit_leaf(builder, graph->members.items[member].read));
    }
    return STATUS_OK;
}

static bool reads_strings(const Member *member) {
    LIST_EACH (column, member->read) {
        if (type_is_string(column->type)) return true;
    }
    return false;
}

// Holding a row id costs less than decoding and holding a string that few rows will need.
static bool suits_late_fetch(const Builder *builder, uint32_t number) {
    const Member *member = &builder->graph->members.items[number];
    if (builder->graph->core || builder->schedule->parents[number] == REDUCER_NONE ||
        (builder->graph->weighted & bit(number)) || !member->is_scan)
        return false;
    const ScanNode *scan = &member->plan->scan;
    return reads_strings(member) && scan->time == SCAN_CURRENT && !scan->relation->is_clustered;
}

static Status add_row_id(Optimizer *optimizer, ScanNode scan, Column *row_id, const Plan **plan) {
    *row_id = query_new_column(optimizer->query, type_of(TYPE_BIGINT), "row_id");
    TRY(LIST_APPEND(optimizer->arena, &scan.read, *row_id));
    TRY(LIST_APPEND(optimizer->arena, &scan.positions, POSITION_ROW_ID));
    return ALLOCATED(*plan = plan_new(optimizer->arena, (Plan){.kind = PLAN_SCAN, .scan = scan}));
}

// The late scan takes over the ids of the read columns, and the first one gets new ids for them.
static Status split_scan(Builder *builder, Member *member, MemberState *state) {
    Arena *arena = builder->arena;
    ScanNode late = {.relation = member->plan->scan.relation,
                     .alias = member->plan->scan.alias,
                     .read = member->read};
    LIST_EACH (column, member->read) {
        int32_t place = column_list_find(member->plan->scan.read, column->id);
        TRY(LIST_APPEND(arena, &late.positions, member->plan->scan.positions.items[place]));
    }
    TRY(add_row_id(builder->optimizer, late, &state->late_row_id, &state->late_scan));
    const Plan *first = member->plan;
    TRY(plan_copy(builder->optimizer->query, &first));
    BITS_EACH (class, member->classes) {
        int32_t place = column_list_find(member->plan->columns, member->keys[class].id);
        member->keys[class] = first->columns.items[place];
    }
    TRY(add_row_id(builder->optimizer, first->scan, &state->row_id, &member->plan));
    return plan_derive(arena, member->plan);
}

static const char *name_of(const Plan *plan) {
    while (plan->inputs.count > 0) plan = plan_input(plan);
    if (plan->kind == PLAN_CONSUMER) return plan->consumer.name;
    if (plan->kind != PLAN_SCAN) return "rows";
    return plan->scan.alias ? plan->scan.alias : plan->scan.relation->name;
}

static Status list_classes(Arena *arena, Bits classes, NumberList *list) {
    BITS_EACH (number, classes) TRY(LIST_APPEND(arena, list, (uint32_t)number));
    return STATUS_OK;
}

static Status add_relation(Builder *builder, uint32_t number) {
    Arena *arena = builder->arena;
    ReducerNode *node = builder->node;
    Member *member = &builder->graph->members.items[number];
    MemberState *state = &builder->members[number];
    ReducerRelation relation = {name_of(member->plan), .parent = REDUCER_NONE};
    *state = (MemberState){member->plan, .last_step = REDUCER_NONE, .tally = REDUCER_NONE,
                           .parent_tally = REDUCER_NONE};
    if (builder->graph->counted)
        state->weight = query_new_column(builder->optimizer->query, type_of(TYPE_BIGINT), "weight");
    TRY(list_classes(arena, member->classes, &relation.classes));
    if (builder->schedule->parents[number] != REDUCER_NONE)
        TRY(list_classes(arena, builder->schedule->edges[number], &relation.edge));
    if (suits_late_fetch(builder, number)) {
        ReducerRelation late = {arena_format(arena, "%s.values", relation.name),
                                .parent = node->relations.count + 1};
        TRY(ALLOCATED(late.name));
        TRY(split_scan(builder, member, state));
        TRY(LIST_APPEND(arena, &late.classes, node->class_count));
        TRY(LIST_APPEND(arena, &relation.classes, node->class_count++));
        late.edge = late.classes;
        TRY(LIST_APPEND(arena, &node->relations, late));
        TRY(LIST_APPEND(arena, &builder->program->inputs,
                        (ReducerInput){state->late_scan, true, builder->schedule->rows[number]}));
    }
    state->relation = node->relations.count;
    TRY(LIST_APPEND(arena, &node->relations, relation));
    return LIST_APPEND(
        arena, &builder->program->inputs,
        (ReducerInput){member->plan, member->is_scan, builder->schedule->read_rows[number]});
}

static Status add_keys(Arena *arena, ColumnList *columns, MessageUseList uses) {
    LIST_EACH (use, uses) TRY(add_missing(arena, columns, use->key));
    return STATUS_OK;
}

// Works backwards, so that each step keeps just what the later ones use.
static Status choose_columns(Builder *builder, const ReducerStep *step) {
    Arena *arena = builder->arena;
    ColumnList used = {0};
    if (step->source == REDUCER_NONE) return STATUS_OK;
    LIST_EACH (column, step->kept) {
        if (column->id != step->weight.id) TRY(LIST_APPEND(arena, &used, *column));
    }
    TRY(add_keys(arena, &used, step->tests));
    TRY(add_keys(arena, &used, step->sends));
    TRY(add_keys(arena, &used, step->factors));
    TRY(add_keys(arena, &used, step->divisors));
    ReducerStep *source = &builder->node->steps.items[step->source];
    if (step->weight.id && source->weight.id) TRY(LIST_APPEND(arena, &used, source->weight));
    source->kept = used;
    return STATUS_OK;
}

Status reducer_program_build(Optimizer *optimizer, const ReducerGraph *graph,
                             const Schedule *schedule, ReducerProgram *program) {
    Builder builder = {optimizer, optimizer->arena, graph, schedule, program};
    uint32_t count = graph->members.count;
    *program = (ReducerProgram){0};
    TRY(ARENA_NEW(builder.arena, program->node, 1));
    TRY(ARENA_NEW(builder.arena, builder.members, count));
    ReducerNode *node = builder.node = program->node;
    node->class_count = graph->class_count;
    for (uint32_t i = 0; i < count; i++) TRY(add_relation(&builder, schedule->sweep[i]));
    for (uint32_t member = 0; member < count; member++) {
        if (schedule->parents[member] == REDUCER_NONE) continue;
        node->relations.items[builder.members[member].relation].parent =
            builder.members[schedule->parents[member]].relation;
    }
    TRY(sweep_up(&builder));
    BITS_EACH (member, graph->core) TRY(emit_core_member(&builder, member));
    if (!graph->core) TRY(sweep_down(&builder));
    for (uint32_t i = node->steps.count; i-- > 0;)
        TRY(choose_columns(&builder, &node->steps.items[i]));
    return STATUS_OK;
}
