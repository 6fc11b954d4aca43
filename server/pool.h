// pool.h: threads for the sessions that have work. A session may block for long, on a slow client
// or the writer's turn, so a job never waits for a thread: the pool grows, and shrinks when idle.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Job {
    struct Job *next;
    void (*run)(struct Job *job);
} Job;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_shrunk;
    Job *first, *last;
    size_t job_count, idle_count, thread_count;
    bool is_stopping;
    // Each thread that ends joins the one before, and stopping joins the last. OpenSSL cleans up
    // after a thread as it ends, which must be over before the process exits.
    pthread_t last_ended;
    bool has_ended;
} Pool;

void pool_start(Pool *pool);
bool pool_submit(Pool *pool, Job *job); // False if no thread could be started for it.
void pool_stop(Pool *pool);             // Waits for the threads to end.
