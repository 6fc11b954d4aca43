// wire.h: one client's socket, as messages in and out, over TLS or not.
// - Calls block the session's thread until the socket is ready, the deadline passes, or the server
//   stops. That is all the backpressure there is: a session makes rows as fast as they are sent.
// - Failure is sticky, and ends the session. Callers write freely, and check `fault` in loops.
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    WIRE_SOUND,
    WIRE_CLOSED, // By the client, or broken.
    WIRE_TIMED_OUT,
    WIRE_STOPPED,   // The server is shutting down.
    WIRE_MALFORMED, // A message has an impossible length.
    WIRE_TOO_LONG,
    WIRE_NO_MEMORY,
} WireFault;

typedef struct {
    char *data;
    size_t start, end, capacity;
} Bytes;

typedef struct {
    int socket;
    int stop_signal; // Becomes readable when the server stops.
    SSL *tls;
    int64_t deadline;     // On wire_now's clock, for all waiting. Zero for none.
    int64_t longest_wait; // In microseconds, for any one wait. Zero for no limit.
    WireFault fault;
    Bytes input, output;
    size_t message_start; // Of the message being written.
} Wire;

int64_t wire_now(void); // Monotonic microseconds.
bool wire_start_tls(Wire *wire, SSL_CTX *context);
void wire_trim(Wire *wire);    // Frees the buffers that are empty.
void wire_release(Wire *wire); // All but the socket.

// A message's body. Reading past its end yields zeros, and sets `is_malformed`.
typedef struct {
    char type;
    const char *next, *end;
    bool is_malformed;
} Message;

// The message lasts until the next read. The first of a connection has no type.
bool wire_read(Wire *wire, bool has_type, size_t max_size, Message *message);
bool wire_has_input(const Wire *wire);
bool wire_has_message(const Wire *wire); // A whole one.
char wire_next_type(const Wire *wire);   // Zero unless its start has arrived.
// Whether input came within the time. It is also true once the wire has a fault.
bool wire_await_input(Wire *wire, int64_t microseconds);
// Waits for `signal` to be readable, or the time (negative for none), and notices a hang-up.
void wire_await_signal(Wire *wire, int signal, int64_t microseconds);

const char *message_bytes(Message *message, size_t size); // NULL if there are too few.
const char *message_string(Message *message);
char message_byte(Message *message);
uint16_t message_uint16(Message *message);
int32_t message_int32(Message *message);
static inline bool message_is_whole(const Message *message) {
    return !message->is_malformed && message->next == message->end;
}

void wire_begin(Wire *wire, char type);
void wire_put(Wire *wire, const void *bytes, size_t size);
void wire_put_string(Wire *wire, const char *text); // With its terminator.
void wire_put_byte(Wire *wire, char byte);
void wire_put_int16(Wire *wire, int number);
void wire_put_int32(Wire *wire, int64_t number);
void wire_end(Wire *wire);     // Sends what is waiting, once that is much.
void wire_abandon(Wire *wire); // In place of ending it.
void wire_send(Wire *wire, char type, const void *body, size_t size); // A whole message.
void wire_flush(Wire *wire);
// Forgets a fault, and from now on does not wait, so that last words can be tried.
void wire_prepare_farewell(Wire *wire);
