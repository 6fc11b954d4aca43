// The life of an operator within a run: opening, advancing, its memory, and closing.
#include "execute/operator.h"

#include <time.h>

typedef struct PooledArena {
    Arena arena;
    struct PooledArena *next;
} PooledArena;

// Many executables can be idle at once, so only an arena that served few rows keeps its blocks.
enum { KEPT_ARENA_SIZE = 32 * 1024 };

uint64_t measure_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static Arena *take_arena(Operator *self, Context *context) {
    Run *run = self->run;
    PooledArena *pooled = run->free_arenas;
    if (pooled) {
        run->free_arenas = pooled->next;
    } else if (HEAP_NEW(context, pooled, 1) != STATUS_OK) {
        return NULL;
    }
    pooled->next = self->arenas;
    self->arenas = pooled;
    pooled->arena.context = context;
    return &pooled->arena;
}

Arena *operator_take_arena(Operator *self, Context *context) {
    Run *run = self->run;
    if (!run->is_parallel) return take_arena(self, context);
    pthread_mutex_lock(&run->lock);
    Arena *arena = take_arena(self, context);
    pthread_mutex_unlock(&run->lock);
    return arena;
}

// Latest first, because what a later arena holds may lean on an earlier one.
static void return_arenas(Operator *self) {
    Run *run = self->run;
    while (self->arenas) {
        PooledArena *pooled = self->arenas;
        self->arenas = pooled->next;
        pooled->arena.context = run->context;
        if (pooled->arena.size > KEPT_ARENA_SIZE) {
            arena_release(&pooled->arena);
        } else {
            arena_reset(&pooled->arena);
        }
        pooled->next = run->free_arenas;
        run->free_arenas = pooled;
    }
}

void run_release_arenas(Run *run) {
    while (run->free_arenas) {
        PooledArena *pooled = run->free_arenas;
        run->free_arenas = pooled->next;
        arena_release(&pooled->arena);
        memory_free(pooled);
    }
}

Status operator_widen(Operator *self, uint32_t lane_count) {
    if (self->lane_count >= lane_count) return STATUS_OK;
    size_t size = align_up(self->class->local_size, CACHE_LINE_SIZE) * (lane_count - 1);
    if (size > 0) {
        Context *context = self->run->context;
        char *locals;
        TRY(HEAP_NEW(context, locals, size + CACHE_LINE_SIZE));
        self->locals_block = locals;
        self->other_locals = locals + (-(uintptr_t)locals & (CACHE_LINE_SIZE - 1));
    }
    self->lane_count = lane_count;
    return STATUS_OK;
}

void operator_open(Operator *self) {
    self->measures.loops += !self->is_open;
    self->is_open = true;
}

static inline Status advance(Operator *self, Phase *phase) {
    while (!self->class->advance) {
        self = self->inputs.items[0];
        operator_open(self);
        if (self->is_exhausted) return STATUS_OK;
    }
    if (UNLIKELY(self->checks_stack)) TRY(context_check_stack(self->run->context));
    TRY(self->class->advance(self, phase));
    self->is_exhausted = !phase->source;
    return STATUS_OK;
}

static NEVER_INLINE Status advance_measured(Operator *self, Phase *phase) {
    Run *run = self->run;
    uint64_t timed_before = run->timed_nanoseconds, start = measure_now();
    TRY(self->class->advance ? advance(self, phase)
                             : operator_advance(self->inputs.items[0], phase));
    uint64_t elapsed = measure_now() - start;
    self->measures.nanoseconds += elapsed - MIN(elapsed, run->timed_nanoseconds - timed_before);
    run->timed_nanoseconds = timed_before + elapsed;
    return STATUS_OK;
}

Status operator_advance(Operator *self, Phase *phase) {
    *phase = (Phase){0};
    operator_open(self);
    if (self->is_exhausted) return STATUS_OK;
    if (UNLIKELY(self->run->options.measures)) return advance_measured(self, phase);
    return advance(self, phase);
}

void operator_close(Operator *self) {
    if (!self->is_open || self->is_retained) return;
    for (uint32_t i = 0; i < self->inputs.count; i++) {
        if (self->inputs.items[i]->is_open) operator_close(self->inputs.items[i]);
    }
    if (self->arenas) return_arenas(self);
    if (self->locals_block) {
        memory_free(self->locals_block);
        self->locals_block = NULL;
    }
    // The first local follows the state.
    size_t size = align_up(self->class->state_size, 16) + self->class->local_size;
    if (size > 0) memset(self->state, 0, size);
    self->lane_count = 1;
    self->stage = 0;
    self->is_open = self->is_exhausted = false;
}

// A held row is copied once more, and indexed, and a plan has several such operators at a time.
// What else is in use may be cache that storage would give back, so that counts for less.
size_t operator_memory_budget(const Operator *self) {
    const Memory *memory = self->run->context->memory;
    size_t limit = memory_limit(memory), used = memory_used(memory);
    bool is_tight = used > limit - limit / 4;
    return limit / (is_tight ? 16 : 8) / (self->run->rival_count + 1);
}

uint64_t operator_new_dictionary_ids(const Operator *self, uint32_t count) {
    return UINT64_C(1) << 63 | atomic_fetch_add(&self->run->dictionary_count, count);
}
