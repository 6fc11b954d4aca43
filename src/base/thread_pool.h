// base/thread_pool.h: a database's worker threads, started when they are first wanted.
// The caller is always worker 0, and others join only if they are free. So a task pulls its work
// from a shared counter, and must be able to finish alone.
#pragma once

#include "base/context.h"

enum { MAX_THREADS = 256 };

typedef struct ThreadPool ThreadPool;

Status thread_pool_create(Context *context, ThreadPool **pool);
void thread_pool_destroy(ThreadPool *pool);

// `context` is the worker's own, and lasts for this call only. No two calls share a `worker`.
typedef Status WorkerTask(Context *context, uint32_t worker, void *shared);

// Runs `task` on up to `worker_count` threads, at most `context->thread_count`, and waits for
// them. With one worker it is a plain call. A failure of any worker becomes the caller's.
Status thread_pool_run(Context *context, uint32_t worker_count, WorkerTask *task, void *shared);

// Calls `task` once for each item below `item_count`, in parallel, until one fails.
typedef Status ItemTask(Context *context, uint32_t worker, size_t item, void *shared);
Status thread_pool_each(Context *context, size_t item_count, ItemTask *task, void *shared);
