// execute/pattern/probe.c: where navigations land, and the batch that a formula reads.
#include "execute/pattern/formula.h"

Status probes_allocate(Arena *arena, const Formula *formula, uint32_t capacity, Probes *probes) {
    size_t size = (size_t)capacity * formula->navigations.count;
    *probes = (Probes){.capacity = capacity};
    TRY(ARENA_TAKE(arena, probes->landed, size));
    TRY(ARENA_TAKE(arena, probes->labels, size));
    TRY(ARENA_TAKE(arena, probes->match_numbers, formula->reads_match_number ? capacity : 0));
    return ARENA_TAKE(arena, probes->aggregates, formula->aggregates.count);
}

static Row land(const Scene *scene, const Navigation *navigation, const Probe *probe) {
    const ScopeRows *scope = navigation->scope.variable ? &probe->scopes[navigation->index] : NULL;
    bool is_final = navigation->scope.is_final;
    Row start = probe->match->start;
    uint32_t count = scope ? (is_final ? scope->count : scope->running_count)
                           : (is_final ? probe->match->end : probe->running_end) - start;
    int64_t inward = scene->offsets[navigation->logical],
            along = scene->offsets[navigation->physical];
    if (inward >= count) return NO_ROW;
    uint32_t at = navigation->is_from_first ? (uint32_t)inward : count - 1 - (uint32_t)inward;
    Row row = scope ? scope->rows[at] : start + at;
    if (navigation->is_forward) return along < probe->end - row ? row + (Row)along : NO_ROW;
    return along <= row - probe->first ? row - (Row)along : NO_ROW;
}

void probes_add(const Scene *scene, const Formula *formula, const Probe *probe, Probes *probes) {
    const Match *match = probe->match;
    size_t at = probes->count++;
    if (formula->reads_match_number) probes->match_numbers[at] = match->number;
    LIST_EACH (navigation, formula->navigations) {
        Row row = probes->landed[at] = land(scene, navigation, probe);
        if (navigation->reads_label) {
            bool is_labelled = row >= match->start && row < match->end;
            probes->labels[at] = is_labelled ? match->labels[row - match->start] : NO_LABEL;
        }
        at += probes->capacity;
    }
}

static Status gather_landed(Arena *arena, const Row *rows, uint32_t count, Vector *vector) {
    TRY(vector_allocate(arena, type_of(TYPE_BOOLEAN), count, vector));
    for (uint32_t i = 0; i < count; i++) ((uint8_t *)vector->values)[i] = rows[i] != NO_ROW;
    return STATUS_OK;
}

static Status gather_names(const Scene *scene, const Label *labels, uint32_t count,
                           Vector *vector) {
    Arena *arena = &scene->lane->scratch;
    TRY(vector_allocate(arena, type_of(TYPE_TEXT), count, vector));
    for (uint32_t i = 0; i < count; i++) {
        bool is_null = labels[i] == NO_LABEL;
        ((String *)vector->values)[i] =
            is_null ? (String){0} : scene->names[label_variable(labels[i])];
        if (is_null) TRY(vector_set_null(arena, vector, count, i));
    }
    return STATUS_OK;
}

Status probes_read(const Scene *scene, const Read *read, const Probes *probes, uint32_t first,
                   uint32_t count, Vector *vector) {
    Arena *arena = &scene->lane->scratch;
    size_t at = (size_t)read->navigation * probes->capacity + first;
    switch (read->kind) {
    case READ_COLUMN:
        return vector_gather_padded(arena, &scene->rows.columns[read->position],
                                    probes->landed + at, count, vector);
    case READ_LANDED: return gather_landed(arena, probes->landed + at, count, vector);
    case READ_CLASSIFIER: return gather_names(scene, probes->labels + at, count, vector);
    case READ_MATCH_NUMBER:
        *vector = (Vector){.type = type_of(TYPE_BIGINT), .values = probes->match_numbers + first};
        return STATUS_OK;
    default: break;
    }
    *vector = probes->aggregates[read->position];
    if (vector->shape == VECTOR_DICTIONARY) vector->slots += first;
    return STATUS_OK;
}

Status formula_evaluate(const Scene *scene, const Formula *formula, const Probes *probes,
                        uint32_t first, uint32_t count, Vector **results) {
    TRY(ARENA_TAKE(&scene->lane->scratch, *results, formula->result_count));
    if (!formula->program) return STATUS_OK;
    Batch input;
    TRY(batch_allocate(&scene->lane->scratch, formula->reads.count, count, &input));
    for (uint32_t i = 0; i < formula->reads.count; i++)
        TRY(probes_read(scene, &formula->reads.items[i], probes, first, count, &input.columns[i]));
    return program_evaluate(formula->program, &scene->lane->evaluation, &input, *results);
}
