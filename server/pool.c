#include "pool.h"

#include <errno.h>
#include <time.h>

enum { IDLE_SECONDS = 10, STACK_SIZE = 8 << 20 };

void pool_start(Pool *pool) {
    *pool = (Pool){.first = NULL};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->has_shrunk, NULL);
}

// NULL when the thread should end.
static Job *await_job(Pool *pool) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    for (int result = 0; !pool->first && !pool->is_stopping && result != ETIMEDOUT;)
        result = pthread_cond_timedwait(&pool->has_work, &pool->lock, &deadline);
    pool->idle_count--;
    Job *job = pool->first;
    if (!job) return NULL;
    pool->first = job->next;
    pool->job_count--;
    return job;
}

static void *work(void *argument) {
    Pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    for (Job *job; (job = await_job(pool)); pool->idle_count++) {
        pthread_mutex_unlock(&pool->lock);
        job->run(job);
        pthread_mutex_lock(&pool->lock);
    }
    pool->thread_count--;
    pthread_t earlier = pool->last_ended;
    bool has_earlier = pool->has_ended;
    pool->last_ended = pthread_self();
    pool->has_ended = true;
    pthread_cond_signal(&pool->has_shrunk);
    pthread_mutex_unlock(&pool->lock);
    if (has_earlier) pthread_join(earlier, NULL);
    return NULL;
}

static bool add_thread(Pool *pool) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool has_started = pthread_create(&thread, &attributes, work, pool) == 0;
    pthread_attr_destroy(&attributes);
    pool->thread_count += has_started;
    pool->idle_count += has_started;
    return has_started;
}

bool pool_submit(Pool *pool, Job *job) {
    pthread_mutex_lock(&pool->lock);
    bool has_thread = pool->idle_count > pool->job_count || add_thread(pool);
    if (has_thread) {
        job->next = NULL;
        *(pool->first ? &pool->last->next : &pool->first) = job;
        pool->last = job;
        pool->job_count++;
        pthread_cond_signal(&pool->has_work);
    }
    pthread_mutex_unlock(&pool->lock);
    return has_thread;
}

void pool_stop(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    while (pool->thread_count > 0) pthread_cond_wait(&pool->has_shrunk, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    if (pool->has_ended) pthread_join(pool->last_ended, NULL);
    pthread_cond_destroy(&pool->has_shrunk);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
}
