// The values of sequences. They live in the store, outside of transactions, and a commit writes
// down those that its connection moved. So no value that a committed row holds is given out again.
#include "catalog/internal.h"

// The next three need the store's lock.
static size_t counter_place(const CatalogStore *store, RelationId id) {
    size_t low = 0, high = store->counter_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (store->counters[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Counter *find_counter(CatalogStore *store, RelationId id) {
    size_t place = counter_place(store, id);
    return place < store->counter_count && store->counters[place].id == id ? &store->counters[place]
                                                                           : NULL;
}

static Counter *find_or_add_counter(CatalogAccess *access, Counter initial) {
    CatalogStore *store = access->store;
    Counter *counter = find_counter(store, initial.id);
    if (counter) return counter;
    size_t size = next_power_of_two(store->counter_count + 1) * sizeof *counter;
    Counter *grown = memory_resize(store->memory, store->counters, size, access->context->error);
    if (!grown) return NULL;
    store->counters = grown;
    size_t place = counter_place(store, initial.id);
    memmove(grown + place + 1, grown + place, (store->counter_count++ - place) * sizeof *grown);
    grown[place] = initial;
    return &grown[place];
}

static SequenceUse *find_use(CatalogAccess *access, const Relation *relation) {
    LIST_EACH (use, access->sequence_uses) {
        if (use->sequence == relation->id) return use;
    }
    return NULL;
}

static SequenceUse *begin_use(CatalogAccess *access, const Relation *relation) {
    SequenceUse *use = find_use(access, relation);
    if (!use) {
        SequenceUse first = {.sequence = relation->id};
        if (LIST_APPEND(&access->arena, &access->sequence_uses, first) != STATUS_OK) return NULL;
        use = &access->sequence_uses.items[access->sequence_uses.count - 1];
    }
    use->needs_saving = true;
    access->sequences_need_saving |= !relation->is_temporary;
    return use;
}

static Status advance(Error *error, const Relation *relation, Counter *counter) {
    const Sequence *sequence = &relation->sequence;
    if (!counter->is_used) {
        counter->is_used = true;
        return STATUS_OK;
    }
    Int128 next = (Int128)counter->value + sequence->increment;
    bool rises = sequence->increment > 0;
    if (rises ? next > sequence->maximum : next < sequence->minimum) {
        if (!sequence->cycles)
            return error_set(error, SQLSTATE_SEQUENCE_LIMIT_EXCEEDED,
                             "nextval: reached %s value of sequence \"%s\" (%lld)",
                             rises ? "maximum" : "minimum", relation->name,
                             (long long)(rises ? sequence->maximum : sequence->minimum));
        next = rises ? sequence->minimum : sequence->maximum;
    }
    counter->value = (int64_t)next;
    return STATUS_OK;
}

static Counter initial_counter(const Relation *relation) {
    return (Counter){relation->sequence.counter, relation->sequence.first_value, false};
}

Status sequence_next(CatalogAccess *access, const Relation *sequence, int64_t *value) {
    SequenceUse *use = begin_use(access, sequence);
    TRY(ALLOCATED(use));
    pthread_mutex_lock(&access->store->lock);
    Counter *counter = find_or_add_counter(access, initial_counter(sequence));
    Status status = counter ? advance(access->context->error, sequence, counter) : STATUS_FAILED;
    if (status == STATUS_OK) {
        use->value = *value = counter->value;
        use->has_value = true;
    }
    pthread_mutex_unlock(&access->store->lock);
    return status;
}

Status sequence_set(CatalogAccess *access, const Relation *sequence, int64_t value, bool is_used) {
    const Sequence *options = &sequence->sequence;
    if (value < options->minimum || value > options->maximum)
        return error_set(access->context->error, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                         "setval: value %lld is out of bounds for sequence \"%s\" (%lld..%lld)",
                         (long long)value, sequence->name, (long long)options->minimum,
                         (long long)options->maximum);
    SequenceUse *use = begin_use(access, sequence);
    TRY(ALLOCATED(use));
    pthread_mutex_lock(&access->store->lock);
    Counter *counter = find_or_add_counter(access, initial_counter(sequence));
    if (counter) *counter = (Counter){options->counter, value, is_used};
    pthread_mutex_unlock(&access->store->lock);
    if (counter && is_used) {
        use->value = value;
        use->has_value = true;
    }
    return ALLOCATED(counter);
}

Status sequence_current(CatalogAccess *access, const Relation *sequence, int64_t *value) {
    const SequenceUse *use = find_use(access, sequence);
    if (!use || !use->has_value)
        return error_set(access->context->error, SQLSTATE_OBJECT_NOT_READY,
                         "currval of sequence \"%s\" is not yet defined in this session",
                         sequence->name);
    *value = use->value;
    return STATUS_OK;
}

bool sequence_peek(CatalogAccess *access, const Relation *sequence, int64_t *value) {
    pthread_mutex_lock(&access->store->lock);
    const Counter *found = find_counter(access->store, sequence->sequence.counter);
    Counter counter = found ? *found : initial_counter(sequence);
    pthread_mutex_unlock(&access->store->lock);
    *value = counter.value;
    return counter.is_used;
}

void sequences_forget_values(CatalogAccess *access) {
    LIST_EACH (use, access->sequence_uses) use->has_value = false;
}

bool sequences_need_saving(const CatalogAccess *access) { return access->sequences_need_saving; }

// A record, under the sequence's id, is its counter's id, the value, and whether that is used.
enum { VALUE_OFFSET = 4, USED_OFFSET = 12, RECORD_SIZE = 13 };

static Status save_counter(CatalogAccess *access, const Relation *relation) {
    char record[RECORD_SIZE];
    int64_t value;
    record[USED_OFFSET] = (char)sequence_peek(access, relation, &value);
    memcpy(record, &relation->sequence.counter, VALUE_OFFSET);
    memcpy(record + VALUE_OFFSET, &value, sizeof value);
    return record_table_put(&access->counter_records, relation->id, (Text){record, sizeof record});
}

Status sequences_save(CatalogAccess *access) {
    TRY(catalog_access_refresh(access));
    LIST_EACH (use, access->sequence_uses) {
        if (!use->needs_saving) continue;
        const Relation *relation = catalog_latest(access, use->sequence);
        if (relation && !relation->is_temporary) TRY(save_counter(access, relation));
        use->needs_saving = false;
    }
    access->sequences_need_saving = false;
    return STATUS_OK;
}

static Status load_counter(int64_t key, Text record, void *state) {
    CatalogAccess *access = state;
    if (record.size != RECORD_SIZE) return catalog_is_damaged(access->context->error);
    Counter counter = {.is_used = record.data[USED_OFFSET] != 0};
    memcpy(&counter.id, record.data, VALUE_OFFSET);
    memcpy(&counter.value, record.data + VALUE_OFFSET, sizeof counter.value);
    return ALLOCATED(find_or_add_counter(access, counter));
}

Status counters_load(CatalogAccess *access) {
    return record_table_visit(&access->counter_records, 0, INT64_MAX, load_counter, access);
}
