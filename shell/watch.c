// Watches the running statement from outside it: Ctrl-C cancels it, and a thread draws its
// progress. A signal handler has no argument, so this file alone has global state.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "shell.h"

enum { TICK_NANOSECONDS = 100 * 1000 * 1000, QUIET_TICKS = 10, BAR_WIDTH = 40 };

static struct {
    FreshetConnection *_Atomic connection;
    atomic_bool is_interrupted;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t change;
    bool has_thread, is_running, is_drawn, is_stopping;
    int ticks;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER};

static void interrupt(int signal_number) {
    FreshetConnection *connection = watch.connection;
    watch.is_interrupted = true;
    if (connection)
        freshet_cancel(connection); // NOLINT(bugprone-signal-handler): it is safe there.
}

bool watch_take_interrupt(void) { return atomic_exchange(&watch.is_interrupted, false); }

static void draw_bar(void) {
    double fraction = freshet_progress(watch.connection);
    (void)fprintf(stderr, "\r%5.1f s ", watch.ticks * (TICK_NANOSECONDS / 1e9));
    if (fraction >= 0) {
        char bar[BAR_WIDTH + 1] = "";
        for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < fraction * BAR_WIDTH ? '#' : '.';
        (void)fprintf(stderr, "[%s] %3.0f%%", bar, fraction * 100);
    }
    (void)fputs("\033[K", stderr);
    watch.is_drawn = true;
}

static void *draw_progress(void *unused) {
    pthread_mutex_lock(&watch.lock);
    while (!watch.is_stopping) {
        if (!watch.is_running) {
            pthread_cond_wait(&watch.change, &watch.lock);
            continue;
        }
        pthread_mutex_unlock(&watch.lock);
        nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
        pthread_mutex_lock(&watch.lock);
        if (watch.is_running && ++watch.ticks >= QUIET_TICKS) draw_bar();
    }
    pthread_mutex_unlock(&watch.lock);
    return NULL;
}

void watch_show_progress(bool is_running) {
    if (!watch.has_thread) return;
    pthread_mutex_lock(&watch.lock);
    if (watch.is_drawn) (void)fputs("\r\033[K", stderr);
    watch.is_running = is_running;
    watch.is_drawn = false;
    watch.ticks = 0;
    pthread_cond_signal(&watch.change);
    pthread_mutex_unlock(&watch.lock);
}

void watch_start(FreshetConnection *connection, bool shows_progress) {
    watch.connection = connection;
    sigset_t signals, before;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    watch.has_thread =
        shows_progress && pthread_create(&watch.thread, NULL, draw_progress, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    // Without SA_RESTART, so that Ctrl-C also ends a wait for input.
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
}

void watch_stop(void) {
    if (watch.has_thread) {
        pthread_mutex_lock(&watch.lock);
        watch.is_stopping = true;
        pthread_cond_signal(&watch.change);
        pthread_mutex_unlock(&watch.lock);
        pthread_join(watch.thread, NULL);
    }
    watch.has_thread = false;
    watch.connection = NULL;
}
