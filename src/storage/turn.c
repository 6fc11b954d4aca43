// Who reads at which version, and who writes.
#include <time.h>

#include "storage/disk/disk.h"

enum { INTERRUPT_POLL_MICROSECONDS = 10000 };

static void link_pin(Storage *storage, VersionPin *pin, Version version) {
    *pin = (VersionPin){version, &storage->pins, storage->pins.next};
    pin->next->previous = pin;
    storage->pins.next = pin;
}

static void unlink_pin(VersionPin *pin) {
    pin->previous->next = pin->next;
    pin->next->previous = pin->previous;
}

void storage_pin(Storage *storage, VersionPin *pin, Version version) {
    pthread_mutex_lock(&storage->lock);
    link_pin(storage, pin, version);
    pthread_mutex_unlock(&storage->lock);
}

void storage_unpin(Storage *storage, VersionPin *pin) {
    pthread_mutex_lock(&storage->lock);
    unlink_pin(pin);
    pthread_mutex_unlock(&storage->lock);
}

Version storage_visible_version(const Storage *storage) { return storage->visible; }

Version storage_horizon(Storage *storage) {
    pthread_mutex_lock(&storage->lock);
    Version horizon = storage->visible;
    for (const VersionPin *pin = storage->pins.next; pin != &storage->pins; pin = pin->next) {
        horizon = MIN(horizon, pin->version);
    }
    pthread_mutex_unlock(&storage->lock);
    return horizon;
}

bool storage_has_pin_between(Storage *storage, Version first, Version last) {
    bool is_found = false;
    pthread_mutex_lock(&storage->lock);
    for (const VersionPin *pin = storage->pins.next; pin != &storage->pins; pin = pin->next) {
        is_found |= pin->version >= first && pin->version <= last;
    }
    pthread_mutex_unlock(&storage->lock);
    return is_found;
}

static void move_snapshot(Transaction *transaction, Version version) {
    if (!transaction->is_open) link_pin(transaction->storage, &transaction->snapshot, version);
    transaction->is_open = true;
    transaction->version = transaction->snapshot.version = version;
}

void transaction_take_snapshot(Transaction *transaction) {
    if (transaction->has_turn) return;
    Storage *storage = transaction->storage;
    pthread_mutex_lock(&storage->lock);
    move_snapshot(transaction, storage->visible);
    pthread_mutex_unlock(&storage->lock);
}

Version transaction_version(const Transaction *transaction) {
    return transaction->is_open ? transaction->version : transaction->storage->visible;
}

bool transaction_has_turn(const Transaction *transaction) { return transaction->has_turn; }

void condition_create(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static int64_t deadline_after(int64_t timeout) {
    int64_t now = clock_monotonic_microseconds();
    return timeout < 0 || timeout > INT64_MAX - now ? INT64_MAX : now + timeout;
}

// Waits for a short while at most, since nothing signals an interrupt.
static Status wait_briefly(Storage *storage, pthread_cond_t *condition, Context *context,
                           int64_t deadline, bool *has_expired) {
    TRY(context_check_interrupt(context));
    int64_t now = clock_monotonic_microseconds();
    *has_expired = now >= deadline;
    if (*has_expired) return STATUS_OK;
    int64_t until = MIN(deadline, now + INTERRUPT_POLL_MICROSECONDS);
    struct timespec time = {until / 1000000, until % 1000000 * 1000};
    pthread_cond_timedwait(condition, &storage->lock, &time);
    return STATUS_OK;
}

static Transaction **find_waiter(Storage *storage, const Transaction *transaction) {
    Transaction **link = &storage->first_waiter;
    while (*link != transaction) link = &(*link)->next_waiter;
    return link;
}

// Writers are served in the order they came.
static Status wait_for_turn(Transaction *transaction, int64_t timeout) {
    Storage *storage = transaction->storage;
    int64_t deadline = deadline_after(timeout);
    transaction->next_waiter = NULL;
    *find_waiter(storage, NULL) = transaction;
    Status status = STATUS_OK;
    bool has_expired = false;
    while (storage->writer != transaction && status == STATUS_OK && !has_expired) {
        status = wait_briefly(storage, &transaction->turn_passed, transaction->context, deadline,
                              &has_expired);
    }
    if (storage->writer == transaction) return STATUS_OK;
    *find_waiter(storage, transaction) = transaction->next_waiter;
    TRY(status);
    Error *error = transaction->context->error;
    error_set(error, SQLSTATE_LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout");
    return error_detail(error, "Another transaction is writing to the database.");
}

static void pass_turn(Storage *storage) {
    Transaction *next = storage->writer = storage->first_waiter;
    if (!next) return;
    storage->first_waiter = next->next_waiter;
    pthread_cond_signal(&next->turn_passed);
}

static Status check_may_write(const Transaction *transaction, bool keeps_snapshot) {
    const Storage *storage = transaction->storage;
    Error *error = transaction->context->error;
    if (storage->disk) TRY(log_check_health(&storage->disk->log, error));
    if (!keeps_snapshot || !transaction->is_open || transaction->version == storage->latest) {
        return STATUS_OK;
    }
    error_set(error, SQLSTATE_SERIALIZATION_FAILURE,
              "could not serialize access due to concurrent update");
    return error_hint(error, "The transaction might succeed if retried.");
}

Status transaction_take_turn(Transaction *transaction, int64_t timeout_microseconds,
                             bool keeps_snapshot) {
    if (transaction->has_turn) return STATUS_OK;
    Storage *storage = transaction->storage;
    Status status = STATUS_OK;
    pthread_mutex_lock(&storage->lock);
    if (storage->writer) {
        status = wait_for_turn(transaction, timeout_microseconds);
    } else {
        storage->writer = transaction;
    }
    if (status == STATUS_OK) {
        status = check_may_write(transaction, keeps_snapshot);
        if (status != STATUS_OK) pass_turn(storage);
    }
    if (status == STATUS_OK) {
        move_snapshot(transaction, storage->latest);
        transaction->has_turn = true;
    }
    pthread_mutex_unlock(&storage->lock);
    return status;
}

void transaction_leave(Transaction *transaction, Version commit, bool keeps_turn) {
    Storage *storage = transaction->storage;
    pthread_mutex_lock(&storage->lock);
    if (commit > storage->visible) {
        atomic_store_explicit(&storage->visible, commit, memory_order_release);
        if (storage->commit_waiter_count > 0) pthread_cond_broadcast(&storage->committed);
    }
    if (transaction->is_open) unlink_pin(&transaction->snapshot);
    transaction->is_open = false;
    if (transaction->has_turn && !keeps_turn) {
        transaction->has_turn = false;
        pass_turn(storage);
    }
    pthread_mutex_unlock(&storage->lock);
}

Status storage_wait_for_commit(Storage *storage, Context *context, Version after,
                               int64_t timeout_microseconds) {
    int64_t deadline = deadline_after(timeout_microseconds);
    Status status = STATUS_OK;
    bool has_expired = false;
    pthread_mutex_lock(&storage->lock);
    storage->commit_waiter_count++;
    while (storage->visible <= after && status == STATUS_OK && !has_expired) {
        status = wait_briefly(storage, &storage->committed, context, deadline, &has_expired);
    }
    storage->commit_waiter_count--;
    pthread_mutex_unlock(&storage->lock);
    return status;
}
