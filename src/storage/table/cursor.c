// Named cursors, which hold a table's history back.
#include "storage/disk/redo.h"

static CursorRecord *cursor_records(const Table *table) {
    return (CursorRecord *)table->cursors.data;
}

Status table_set_cursor(Transaction *transaction, Table *table, uint64_t owner, Version version) {
    TRY(transaction_prepare_write(transaction));
    CursorRecord record = {owner, version, transaction->version};
    table_lock(table);
    Status status = window_append(&table->cursors, transaction->context, &record, sizeof record);
    table_unlock(table);
    TRY(status);
    transaction_add_undo(transaction, UNDO_CURSOR, table);
    table->has_new_cursors = true;
    return redo_cursor(transaction, table, owner, version);
}

Status table_drop_cursor(Transaction *transaction, Table *table, uint64_t owner) {
    return table_set_cursor(transaction, table, owner, LATEST_VERSION);
}

bool table_find_cursor(Transaction *transaction, const Table *shown, uint64_t owner,
                       Version *version) {
    Table *table = (Table *)shown;
    Version snapshot = transaction_version(transaction), found = LATEST_VERSION;
    table_lock_shared(table);
    for (size_t number = table->cursors.end; number-- > 0;) {
        const CursorRecord *record = &cursor_records(table)[number];
        if (record->owner != owner || record->written > snapshot) continue;
        found = record->version;
        break;
    }
    table_unlock(table);
    if (found != LATEST_VERSION) *version = found;
    return found != LATEST_VERSION;
}

// Every reader sees the records up to the horizon, so each of those replaces its owner's last.
void table_forget_cursors(Table *table, Version horizon) {
    if (!table->has_new_cursors) return;
    CursorRecord *records = cursor_records(table);
    size_t settled = table->settled_cursor_count;
    table_lock(table);
    while (settled < table->cursors.end && records[settled].written <= horizon) {
        CursorRecord record = records[settled];
        size_t earlier = 0;
        while (earlier < settled && records[earlier].owner != record.owner) earlier++;
        if (earlier < settled) {
            window_erase(&table->cursors, sizeof record, earlier, 1);
            settled--;
        }
        if (record.version == LATEST_VERSION) {
            window_erase(&table->cursors, sizeof record, settled, 1);
        } else {
            settled++;
        }
    }
    table_unlock(table);
    table->settled_cursor_count = settled;
    table->has_new_cursors = settled < table->cursors.end;
    table->oldest_cursor = LATEST_VERSION;
    for (size_t i = 0; i < table->cursors.end; i++) {
        table->oldest_cursor = MIN(table->oldest_cursor, records[i].version);
    }
}
