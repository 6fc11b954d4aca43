#include "loop.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uv.h>

#include "log.h"
#include "pool.h"

enum {
    SWEEP_MILLISECONDS = 100,
    // A client that has hung up may still have sent work. A statement that outlasts this many
    // sweeps afterwards is taken to be unwanted.
    SWEEPS_AFTER_HANG_UP = 5,
    // Room beyond max_connections, for those that are logging in or only asking to cancel.
    SPARE_CLIENTS = 256,
};

typedef struct Loop Loop;

// Only the loop's thread uses these fields, but for the session while it is not parked.
typedef struct Client {
    Job job;
    Loop *loop;
    struct Client *previous, *next, *next_returned;
    uv_poll_t watcher;
    bool is_parked;
    int64_t deadline; // While it is parked. Zero for none.
    uint32_t hung_up_sweeps;
    Session session;
} Client;

struct Loop {
    uv_loop_t events;
    Service *service;
    Pool pool;
    const Listeners *listeners;
    uv_poll_t acceptors[MAX_LISTENERS];
    uv_signal_t signals[2];
    uv_timer_t sweeper;
    uv_async_t returns;
    pthread_mutex_t lock; // Guards `returned`.
    Client *clients, *returned;
    uint32_t client_count;
    int stop_signal;
    bool is_stopping, is_paused;
};

static void close_handle(uv_handle_t *handle, void *unused) {
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

static void finish_if_stopped(Loop *loop) {
    if (loop->is_stopping && loop->client_count == 0) uv_walk(&loop->events, close_handle, NULL);
}

static void free_client(uv_handle_t *watcher) {
    Client *client = watcher->data;
    close(client->session.wire.socket);
    close(client->session.wake_signal);
    free(client);
}

static void remove_client(Client *client) {
    Loop *loop = client->loop;
    if (client->next) client->next->previous = client->previous;
    *(client->previous ? &client->previous->next : &loop->clients) = client->next;
    loop->client_count--;
    uv_close((uv_handle_t *)&client->watcher, free_client);
}

// On a thread of the pool. The lock keeps the loop from ending before it has been told.
static void serve_client(Job *job) {
    Client *client = (Client *)job;
    Loop *loop = client->loop;
    session_serve(&client->session);
    pthread_mutex_lock(&loop->lock);
    client->next_returned = loop->returned;
    loop->returned = client;
    uv_async_send(&loop->returns);
    pthread_mutex_unlock(&loop->lock);
}

// With a fault, the session only says why it ends.
static void dispatch(Client *client, WireFault fault) {
    uv_poll_stop(&client->watcher);
    client->is_parked = false;
    client->session.wire.fault = fault;
    if (pool_submit(&client->loop->pool, &client->job)) return;
    report_fatal(&client->session, "53000", "cannot start a thread for this connection");
    session_end(&client->session);
    remove_client(client);
}

static void on_readable(uv_poll_t *watcher, int status, int events) {
    dispatch(watcher->data, status < 0 ? WIRE_CLOSED : WIRE_SOUND);
}

static void park(Client *client) {
    const Wire *wire = &client->session.wire;
    client->is_parked = true;
    client->deadline = wire->longest_wait ? wire_now() + wire->longest_wait : wire->deadline;
    if (client->loop->is_stopping)
        dispatch(client, WIRE_STOPPED);
    else
        uv_poll_start(&client->watcher, UV_READABLE, on_readable);
}

static void on_returns(uv_async_t *returns) {
    Loop *loop = returns->loop->data;
    pthread_mutex_lock(&loop->lock);
    Client *client = loop->returned;
    loop->returned = NULL;
    pthread_mutex_unlock(&loop->lock);
    for (Client *next; client; client = next) {
        next = client->next_returned;
        if (client->session.has_ended)
            remove_client(client);
        else
            park(client);
    }
    finish_if_stopped(loop);
}

// Keepalives find a peer that has vanished, which may hold the writer's turn.
static void tune_socket(int socket) {
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
}

static void add_client(Loop *loop, int socket, const struct sockaddr *address) {
    Client *client = calloc(1, sizeof *client);
    int wake_signal = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (!client || wake_signal < 0 || uv_poll_init(&loop->events, &client->watcher, socket) != 0) {
        log_event("turned a client away, for lack of memory or file descriptors");
        if (wake_signal >= 0) close(wake_signal);
        close(socket);
        free(client);
        return;
    }
    tune_socket(socket);
    Session *session = &client->session;
    session->service = loop->service;
    session->wire = (Wire){socket, loop->stop_signal,
                           .deadline = wire_now() + loop->service->options->login_timeout_seconds *
                                                        INT64_C(1000000)};
    session->wake_signal = wake_signal;
    session->is_local = address_is_loopback(address);
    address_print(address, session->peer, sizeof session->peer);
    client->job.run = serve_client;
    client->loop = loop;
    client->watcher.data = client;
    client->next = loop->clients;
    if (client->next) client->next->previous = client;
    loop->clients = client;
    if (++loop->client_count <= loop->service->options->max_connections + SPARE_CLIENTS) {
        park(client);
        return;
    }
    report_fatal(session, "53300", "sorry, too many clients already");
    session_end(session);
    remove_client(client);
}

static void on_connection(uv_poll_t *acceptor, int status, int events) {
    Loop *loop = acceptor->loop->data;
    struct sockaddr_storage address;
    int socket =
        accept4(loop->listeners->sockets[acceptor - loop->acceptors], (struct sockaddr *)&address,
                &(socklen_t){sizeof address}, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        add_client(loop, socket, (struct sockaddr *)&address);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        log_event("cannot accept a client: %s", strerror(errno));
        uv_poll_stop(acceptor); // Until the next sweep, or this would spin.
        loop->is_paused = true;
    }
}

static void start_accepting(Loop *loop) {
    for (size_t i = 0; i < loop->listeners->count; i++)
        uv_poll_start(&loop->acceptors[i], UV_READABLE, on_connection);
    loop->is_paused = false;
}

static void sweep_client(Client *client, int64_t now) {
    bool is_stopping = client->loop->is_stopping;
    if (is_stopping) client->session.is_stopping = true;
    if (client->is_parked) {
        if (is_stopping || (client->deadline && now >= client->deadline))
            dispatch(client, is_stopping ? WIRE_STOPPED : WIRE_TIMED_OUT);
        return;
    }
    struct pollfd peer = {client->session.wire.socket, POLLRDHUP};
    if (poll(&peer, 1, 0) > 0) client->hung_up_sweeps++;
    if (is_stopping || client->hung_up_sweeps > SWEEPS_AFTER_HANG_UP)
        session_interrupt(&client->session);
}

static void on_sweep(uv_timer_t *sweeper) {
    Loop *loop = sweeper->loop->data;
    int64_t now = wire_now();
    if (loop->is_paused && !loop->is_stopping) start_accepting(loop);
    for (Client *client = loop->clients, *next; client; client = next) {
        next = client->next;
        sweep_client(client, now);
    }
    finish_if_stopped(loop);
}

static void on_signal(uv_signal_t *signal, int number) {
    Loop *loop = signal->loop->data;
    if (loop->is_stopping) return;
    log_event("shutting down on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    loop->is_stopping = true;
    for (size_t i = 0; i < loop->listeners->count; i++) {
        uv_close((uv_handle_t *)&loop->acceptors[i], NULL);
        close(loop->listeners->sockets[i]);
    }
    on_sweep(&loop->sweeper);
    eventfd_write(loop->stop_signal, 1);
}

static bool start_handles(Loop *loop) {
    static const int numbers[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (uv_signal_init(&loop->events, &loop->signals[i]) != 0 ||
            uv_signal_start(&loop->signals[i], on_signal, numbers[i]) != 0)
            return false;
    }
    for (size_t i = 0; i < loop->listeners->count; i++) {
        if (uv_poll_init(&loop->events, &loop->acceptors[i], loop->listeners->sockets[i]) != 0)
            return false;
    }
    start_accepting(loop);
    return loop->stop_signal >= 0 &&
           uv_async_init(&loop->events, &loop->returns, on_returns) == 0 &&
           uv_timer_init(&loop->events, &loop->sweeper) == 0 &&
           uv_timer_start(&loop->sweeper, on_sweep, SWEEP_MILLISECONDS, SWEEP_MILLISECONDS) == 0;
}

bool loop_run(Service *service, const Listeners *listeners) {
    Loop loop = {.service = service, .listeners = listeners, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (uv_loop_init(&loop.events) != 0) return false;
    loop.events.data = &loop;
    loop.stop_signal = eventfd(0, EFD_CLOEXEC);
    pool_start(&loop.pool);
    bool has_started = start_handles(&loop);
    if (has_started)
        listeners_announce(listeners);
    else
        uv_walk(&loop.events, close_handle, NULL);
    uv_run(&loop.events, UV_RUN_DEFAULT);
    pool_stop(&loop.pool);
    uv_loop_close(&loop.events);
    if (loop.stop_signal >= 0) close(loop.stop_signal);
    return has_started;
}
