// The list of tables and indexes, and their coming and going.
#include "storage/disk/disk.h"
#include "storage/disk/redo.h"
#include "storage/index/index.h"

Lifetime *object_life(const StoredObject *object) {
    return object->index ? &object->index->life : &object->table->life;
}

Tree *object_tree(const StoredObject *object) {
    return object->index ? &object->index->tree : &object->table->tail;
}

Status storage_add_object(Storage *storage, Context *context, StoredObject object) {
    pthread_mutex_lock(&storage->objects_lock);
    Status status = window_append(&storage->objects, context, &object, sizeof object);
    pthread_mutex_unlock(&storage->objects_lock);
    TRY(status);
    Table *table = object.table;
    *(object.index ? &object.index->id : &table->id) = object.id;
    if (!object.index) return STATUS_OK;
    Index **link = &table->indexes;
    while (*link) link = &(*link)->next;
    table_lock(table);
    *link = object.index;
    table_unlock(table);
    return STATUS_OK;
}

const StoredObject *storage_find_object(const Storage *storage, ObjectId id) {
    for (size_t low = 0, high = storage->objects.end; low < high;) {
        size_t middle = (low + high) / 2;
        const StoredObject *object = storage_object(storage, middle);
        if (object->id == id) return object;
        if (object->id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

static StoredObject find_visible(Transaction *transaction, ObjectId id) {
    Storage *storage = transaction->storage;
    Version version = transaction_version(transaction);
    StoredObject found = {0};
    pthread_mutex_lock(&storage->objects_lock);
    const StoredObject *object = storage_find_object(storage, id);
    const Lifetime *life = object ? object_life(object) : NULL;
    if (life && !life->is_undone && life->created <= version && version < life->dropped) {
        found = *object;
    }
    pthread_mutex_unlock(&storage->objects_lock);
    return found;
}

Table *table_find(Transaction *transaction, ObjectId id) {
    StoredObject object = find_visible(transaction, id);
    return object.index ? NULL : object.table;
}

Index *index_find(Transaction *transaction, ObjectId id) {
    return find_visible(transaction, id).index;
}

bool table_has_column(const Table *table, uint32_t position, Type type) {
    return position < table->format.count &&
           type_physical(table->format.fields[position].type) == type_physical(type);
}

uint32_t table_column_count(const Table *table) { return table->format.count; }

bool index_has_layout(const Index *index, const Table *table, const IndexLayout *layout) {
    if (!index || index->table != table || index->layout.keys.count != layout->keys.count)
        return false;
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        const Expression *own = index->layout.keys.items[i].expression,
                         *wanted = layout->keys.items[i].expression;
        if (type_physical(own->type) != type_physical(wanted->type)) return false;
    }
    return true;
}

Status transaction_create_object(Transaction *transaction, Table *table, Index *index) {
    Storage *storage = transaction->storage;
    TRY(transaction_prepare_write(transaction));
    StoredObject object = {storage->next_id, table, index};
    *object_life(&object) = (Lifetime){transaction->version, LATEST_VERSION};
    TRY(storage_add_object(storage, transaction->context, object));
    storage->next_id++;
    transaction_add_undo(transaction, UNDO_CREATE, table)->life = object_life(&object);
    return STATUS_OK;
}

static Status drop_object(Transaction *transaction, Table *table, Lifetime *life) {
    TRY(transaction_prepare_write(transaction));
    pthread_mutex_lock(&transaction->storage->objects_lock);
    life->dropped = transaction->version;
    pthread_mutex_unlock(&transaction->storage->objects_lock);
    transaction_add_undo(transaction, UNDO_DROP, table)->life = life;
    return STATUS_OK;
}

Status index_drop(Transaction *transaction, Index *index) {
    if (!lifetime_is_current(&index->life)) return STATUS_OK;
    TRY(drop_object(transaction, index->table, &index->life));
    return redo_drop(transaction, index->table, index->id);
}

Status table_drop(Transaction *transaction, Table *table) {
    if (!lifetime_is_current(&table->life)) return STATUS_OK;
    for (Index *index = table->indexes; index; index = index->next) {
        if (lifetime_is_current(&index->life)) TRY(drop_object(transaction, table, &index->life));
    }
    TRY(drop_object(transaction, table, &table->life));
    return redo_drop(transaction, table, table->id);
}

static void free_object(Storage *storage, StoredObject object, Context *context) {
    Table *table = object.table;
    if (object.index) {
        Index **link = &table->indexes;
        while (*link != object.index) link = &(*link)->next;
        table_lock(table);
        *link = object.index->next;
        table_unlock(table);
        index_free(object.index, context);
        return;
    }
    for (Table **link = &storage->untidy; table->is_untidy; link = &(*link)->next_untidy) {
        if (*link != table) continue;
        *link = table->next_untidy;
        break;
    }
    table_free(table, context);
}

// Going backwards frees a table's indexes before it.
void storage_free_dropped(Storage *storage, Context *context, Version horizon) {
    storage->has_dropped_objects = false;
    for (size_t number = storage->objects.end; number-- > 0;) {
        StoredObject object = *storage_object(storage, number);
        const Lifetime *life = object_life(&object);
        if (lifetime_is_current(life)) continue;
        if (life->is_undone ? storage_has_pin_between(storage, life->created, life->dropped)
                            : horizon < life->dropped) {
            storage->has_dropped_objects = true;
            continue;
        }
        if (!object.index && object.table->indexes) continue;
        Disk *disk = storage->disk;
        if (disk && !life->is_undone) disk->next_id = MAX(disk->next_id, object.id + 1);
        pthread_mutex_lock(&storage->objects_lock);
        window_erase(&storage->objects, sizeof object, number, 1);
        pthread_mutex_unlock(&storage->objects_lock);
        free_object(storage, object, context);
    }
}

void storage_free_objects(Storage *storage) {
    while (storage->objects.end > 0) {
        free_object(storage, *storage_object(storage, --storage->objects.end), NULL);
    }
    window_release(&storage->objects);
}
