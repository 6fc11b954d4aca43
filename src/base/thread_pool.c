#include "base/thread_pool.h"

#include <pthread.h>
#include <signal.h>

enum {
    WORKER_STACK_SIZE = 8 * 1024 * 1024,
    // A query's pipelines follow each other within microseconds, and waking a thread takes longer.
    SPIN_MICROSECONDS = 50,
};

// Lives on its caller's stack, and is in the pool's queue while it has free seats.
typedef struct Job {
    struct Job *next;
    Context context;
    WorkerTask *task;
    void *shared;
    uint32_t seat_count, next_seat;
    atomic_uint running_count;
    bool has_failed;
    Error error;
} Job;

struct ThreadPool {
    pthread_mutex_t lock;
    pthread_cond_t job_posted, job_finished;
    Job *queue;
    atomic_uint queue_length;
    bool is_stopping;
    uint32_t thread_count;
    pthread_t threads[MAX_THREADS];
};

static void spin_until(const atomic_uint *counter, bool wants_zero) {
    int64_t deadline = clock_monotonic_microseconds() + SPIN_MICROSECONDS;
    while ((atomic_load(counter) == 0) != wants_zero && clock_monotonic_microseconds() < deadline) {
    }
}

static void withdraw_job(ThreadPool *pool, const Job *job) {
    for (Job **link = &pool->queue; *link; link = &(*link)->next) {
        if (*link != job) continue;
        *link = job->next;
        pool->queue_length--;
        return;
    }
}

// Called, and returns, with the pool's lock held.
static void take_seat(ThreadPool *pool, Job *job) {
    uint32_t worker = job->next_seat++;
    if (job->next_seat == job->seat_count) withdraw_job(pool, job);
    job->running_count++;
    pthread_mutex_unlock(&pool->lock);

    Error error;
    Context context = job->context;
    context.error = &error;
    Status status = job->task(&context, worker, job->shared);

    pthread_mutex_lock(&pool->lock);
    if (status != STATUS_OK && !job->has_failed) {
        job->has_failed = true;
        job->error = error;
    }
    if (--job->running_count == 0) pthread_cond_broadcast(&pool->job_finished);
}

static void *run_worker(void *argument) {
    ThreadPool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        if (!pool->queue) {
            pthread_cond_wait(&pool->job_posted, &pool->lock);
            continue;
        }
        take_seat(pool, pool->queue);
        pthread_mutex_unlock(&pool->lock);
        spin_until(&pool->queue_length, false);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

// A thread that cannot be started only costs speed. Signals stay with the host's threads.
static void start_threads(ThreadPool *pool, uint32_t wanted) {
    if (pool->thread_count >= wanted) return;
    sigset_t all, original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
    while (pool->thread_count < wanted &&
           pthread_create(&pool->threads[pool->thread_count], &attributes, run_worker, pool) == 0) {
        pool->thread_count++;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
}

static void post_job(ThreadPool *pool, Job *job) {
    pthread_mutex_lock(&pool->lock);
    start_threads(pool, job->seat_count - 1);
    Job **link = &pool->queue;
    while (*link) link = &(*link)->next;
    *link = job;
    pool->queue_length++;
    pthread_cond_broadcast(&pool->job_posted);
    pthread_mutex_unlock(&pool->lock);
}

static void finish_job(ThreadPool *pool, Job *job) {
    pthread_mutex_lock(&pool->lock);
    withdraw_job(pool, job);
    pthread_mutex_unlock(&pool->lock);
    spin_until(&job->running_count, true);
    pthread_mutex_lock(&pool->lock);
    while (job->running_count > 0) pthread_cond_wait(&pool->job_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

Status thread_pool_run(Context *context, uint32_t worker_count, WorkerTask *task, void *shared) {
    worker_count = MIN(worker_count, MIN(context->thread_count, (uint32_t)MAX_THREADS));
    if (worker_count <= 1 || !context->pool) return task(context, 0, shared);
    Job job = {.context = *context,
               .task = task,
               .shared = shared,
               .seat_count = worker_count,
               .next_seat = 1};
    post_job(context->pool, &job);
    Status status = task(context, 0, shared);
    finish_job(context->pool, &job);
    if (status != STATUS_OK || !job.has_failed) return status;
    *context->error = job.error;
    return STATUS_FAILED;
}

typedef struct {
    ItemTask *task;
    void *shared;
    size_t item_count;
    atomic_size_t next_item;
} ItemQueue;

static Status run_items(Context *context, uint32_t worker, void *shared) {
    ItemQueue *queue = shared;
    for (size_t item = queue->next_item++; item < queue->item_count; item = queue->next_item++) {
        if (queue->task(context, worker, item, queue->shared) == STATUS_OK) continue;
        queue->next_item = queue->item_count;
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

Status thread_pool_each(Context *context, size_t item_count, ItemTask *task, void *shared) {
    ItemQueue queue = {.task = task, .shared = shared, .item_count = item_count};
    uint32_t worker_count = (uint32_t)MIN(item_count, (size_t)MAX_THREADS);
    return thread_pool_run(context, worker_count, run_items, &queue);
}

Status thread_pool_create(Context *context, ThreadPool **pool) {
    TRY(HEAP_NEW(context, *pool, 1));
    pthread_mutex_init(&(*pool)->lock, NULL);
    pthread_cond_init(&(*pool)->job_posted, NULL);
    pthread_cond_init(&(*pool)->job_finished, NULL);
    return STATUS_OK;
}

void thread_pool_destroy(ThreadPool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->job_posted);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->thread_count; i++) pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->job_posted);
    pthread_cond_destroy(&pool->job_finished);
    pthread_mutex_destroy(&pool->lock);
    memory_free(pool);
}
