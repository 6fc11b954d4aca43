// All that a client sends, to one session of the server, over a pair of sockets.
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "session.h"

enum { LONGEST_INPUT = 32 * 1024, LONGEST_WAIT_MICROSECONDS = 100 * 1000 };

static bool has_error_message(int socket) {
    static char answer[1024 * 1024];
    ssize_t size = recv(socket, answer, sizeof answer, MSG_DONTWAIT);
    return size <= 0 || memmem(answer, (size_t)size, "SERROR", 6) ||
           memmem(answer, (size_t)size, "SFATAL", 6);
}

static bool run_protocol(Text input) {
    ServerOptions options = {.directories = (const char *[]){NULL},
                             .max_connections = 1,
                             .max_message_size = LONGEST_INPUT,
                             .login_timeout_seconds = 1};
    Service service = {&options, .lock = PTHREAD_MUTEX_INITIALIZER};
    FreshetConnection *connection;
    int sockets[2];
    fuzz_require(fuzz_open(NULL, &service.database, &connection), "opening");
    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) == 0, "sockets");
    fuzz_require(write(sockets[0], input.data, MIN(input.size, (size_t)LONGEST_INPUT)) >= 0,
                 "sending");
    shutdown(sockets[0], SHUT_WR);

    Session session = {
        &service, .is_local = true, .wake_signal = eventfd(0, EFD_NONBLOCK),
        .wire = {sockets[1], eventfd(0, 0), .longest_wait = LONGEST_WAIT_MICROSECONDS}};
    // With the server stopping, a session that would wait for anything ends instead.
    eventfd_write(session.wire.stop_signal, 1);
    while (!session.has_ended) session_serve(&session);
    bool is_taken = !has_error_message(sockets[0]);

    int descriptors[] = {sockets[0], sockets[1], session.wake_signal, session.wire.stop_signal};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) close(descriptors[i]);
    freshet_close(service.database, NULL);
    return is_taken;
}

typedef struct {
    char type;
    Text body;
} SeedMessage;
#define MESSAGE(type, body)              \
    {                                    \
        type, { body, sizeof(body) - 1 } \
    }

static void make_seed(SeedSink *sink, void *user, const SeedMessage *messages) {
    char bytes[1024];
    size_t size = 0;
    for (; messages->body.data; messages++) {
        uint32_t length = __builtin_bswap32((uint32_t)(messages->body.size + sizeof length));
        if (messages->type) bytes[size++] = messages->type;
        memcpy(bytes + size, &length, sizeof length);
        memcpy(bytes + size + sizeof length, messages->body.data, messages->body.size);
        size += sizeof length + messages->body.size;
    }
    sink(user, (Text){bytes, size});
}

static void make_protocol_seeds(SeedSink *sink, void *user) {
    const SeedMessage start = MESSAGE(0, "\0\3\0\0user\0ann\0options\0-c statement_timeout=2s\0\0");
    const SeedMessage end = MESSAGE('X', "");
    make_seed(sink, user,
              (SeedMessage[]){start,
                              MESSAGE('Q', "BEGIN; TABLE t; COPY s FROM STDIN\0"),
                              MESSAGE('d', "1\tx\n"),
                              MESSAGE('c', ""),
                              MESSAGE('Q', "COPY s TO STDOUT; COMMIT\0"),
                              end,
                              {0}});
    make_seed(
        sink, user,
        (SeedMessage[]){start,
                        MESSAGE('P', "s\0SELECT * FROM t WHERE a > $1 AND b <> $2\0\0\1\0\0\0\27"),
                        MESSAGE('D', "Ss\0"),
                        MESSAGE('B', "p\0s\0\0\2\0\1\0\0\0\2\0\0\0\4\0\0\0\3\0\0\0\1x\0\1\0\1"),
                        MESSAGE('D', "Pp\0"),
                        MESSAGE('E', "p\0\0\0\0\2"),
                        MESSAGE('H', ""),
                        MESSAGE('E', "p\0\0\0\0\0"),
                        MESSAGE('C', "Ss\0"),
                        MESSAGE('S', ""),
                        end,
                        {0}});
}

const FuzzTarget protocol_target = {"protocol", run_protocol, make_protocol_seeds};
