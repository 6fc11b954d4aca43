#include "wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

enum { READ_SIZE = 16 << 10, FLUSH_SIZE = 64 << 10, LENGTH_SIZE = 4 };

int64_t wire_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool fail(Wire *wire, WireFault fault) {
    if (!wire->fault) wire->fault = fault;
    return false;
}

// Gives the socket's events. `signal` may be negative.
static int poll_wire(Wire *wire, short events, int signal, int64_t microseconds) {
    struct pollfd watched[] = {
        {wire->socket, events}, {wire->stop_signal, POLLIN}, {signal, POLLIN}};
    struct timespec timeout = {microseconds / 1000000, microseconds % 1000000 * 1000};
    while (ppoll(watched, signal < 0 ? 2 : 3, microseconds < 0 ? NULL : &timeout, NULL) < 0) {
        if (errno != EINTR) return fail(wire, WIRE_NO_MEMORY);
    }
    if (watched[1].revents) fail(wire, WIRE_STOPPED);
    return watched[0].revents;
}

static bool await_socket(Wire *wire, short events) {
    int64_t wait = wire->longest_wait ? wire->longest_wait : -1;
    if (wire->deadline) {
        wait = wire->deadline - wire_now();
        if (wait <= 0) return fail(wire, WIRE_TIMED_OUT);
    }
    return poll_wire(wire, events, -1, wait) ? !wire->fault : fail(wire, WIRE_TIMED_OUT);
}

// Whether a transfer that moved nothing should be tried again.
static bool await_retry(Wire *wire, ssize_t result, short events) {
    if (!wire->tls) {
        if (result < 0 && errno == EINTR) return true;
        return result < 0 && errno == EAGAIN ? await_socket(wire, events) : fail(wire, WIRE_CLOSED);
    }
    int reason = SSL_get_error(wire->tls, (int)result);
    ERR_clear_error();
    if (reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE)
        return fail(wire, WIRE_CLOSED);
    return await_socket(wire, reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
}

bool wire_start_tls(Wire *wire, SSL_CTX *context) {
    wire->tls = SSL_new(context);
    if (!wire->tls || !SSL_set_fd(wire->tls, wire->socket)) return fail(wire, WIRE_CLOSED);
    for (int result; (result = SSL_accept(wire->tls)) != 1;) {
        if (!await_retry(wire, result, POLLIN)) return false;
    }
    return true;
}

static void release_bytes(Bytes *bytes) {
    free(bytes->data);
    *bytes = (Bytes){0};
}

void wire_trim(Wire *wire) {
    if (wire->input.start == wire->input.end) release_bytes(&wire->input);
    if (wire->output.start == wire->output.end) release_bytes(&wire->output);
}

void wire_release(Wire *wire) {
    if (wire->tls && wire->fault != WIRE_CLOSED) SSL_shutdown(wire->tls);
    SSL_free(wire->tls);
    ERR_clear_error();
    wire->tls = NULL;
    release_bytes(&wire->input);
    release_bytes(&wire->output);
}

static bool reserve(Wire *wire, Bytes *bytes, size_t extra) {
    if (bytes->capacity - bytes->end >= extra) return true;
    size_t capacity = 2 * bytes->capacity + (extra < READ_SIZE ? READ_SIZE : extra);
    char *grown = realloc(bytes->data, capacity);
    if (!grown) return fail(wire, WIRE_NO_MEMORY);
    bytes->data = grown;
    bytes->capacity = capacity;
    return true;
}

// ---- Reading ----

// The buffer grows with the bytes that come, and not with the length that a client claims.
static bool receive(Wire *wire, size_t wanted) {
    Bytes *input = &wire->input;
    if (input->end - input->start >= wanted) return true;
    if (input->start > 0)
        memmove(input->data, input->data + input->start, input->end - input->start);
    input->end -= input->start;
    input->start = 0;
    while (input->end < wanted) {
        if (!reserve(wire, input, READ_SIZE / 2)) return false;
        size_t room = input->capacity - input->end;
        ssize_t count = wire->tls ? SSL_read(wire->tls, input->data + input->end,
                                             room > INT32_MAX ? INT32_MAX : (int)room)
                                  : recv(wire->socket, input->data + input->end, room, 0);
        if (count > 0)
            input->end += (size_t)count;
        else if (!await_retry(wire, count, POLLIN))
            return false;
    }
    return true;
}

static uint32_t load_uint32(const char *bytes) {
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return ntohl(number);
}

bool wire_read(Wire *wire, bool has_type, size_t max_size, Message *message) {
    Bytes *input = &wire->input;
    if (wire->fault || !receive(wire, has_type + LENGTH_SIZE)) return false;
    size_t size = load_uint32(input->data + input->start + has_type);
    if (size < LENGTH_SIZE) return fail(wire, WIRE_MALFORMED);
    if (size > max_size) return fail(wire, WIRE_TOO_LONG);
    if (!receive(wire, has_type + size)) return false;
    const char *start = input->data + input->start;
    *message = (Message){(char)(has_type ? *start : 0), start + has_type + LENGTH_SIZE,
                         start + has_type + size};
    input->start += has_type + size;
    return true;
}

bool wire_has_input(const Wire *wire) {
    return wire->input.start < wire->input.end || (wire->tls && SSL_has_pending(wire->tls));
}

bool wire_has_message(const Wire *wire) {
    size_t size = wire->input.end - wire->input.start;
    return size > LENGTH_SIZE && size > load_uint32(wire->input.data + wire->input.start + 1);
}

char wire_next_type(const Wire *wire) {
    return (char)(wire->input.start < wire->input.end ? wire->input.data[wire->input.start] : 0);
}

bool wire_await_input(Wire *wire, int64_t microseconds) {
    return wire->fault || wire_has_input(wire) || poll_wire(wire, POLLIN, -1, microseconds) ||
           wire->fault;
}

void wire_await_signal(Wire *wire, int signal, int64_t microseconds) {
    if (!wire->fault && poll_wire(wire, POLLRDHUP, signal, microseconds)) fail(wire, WIRE_CLOSED);
}

const char *message_bytes(Message *message, size_t size) {
    if (size > (size_t)(message->end - message->next)) {
        message->is_malformed = true;
        return NULL;
    }
    message->next += size;
    return message->next - size;
}

const char *message_string(Message *message) {
    size_t size = strnlen(message->next, (size_t)(message->end - message->next));
    const char *text = message_bytes(message, size + 1);
    return text ? text : "";
}

char message_byte(Message *message) {
    const char *byte = message_bytes(message, 1);
    return (char)(byte ? *byte : 0);
}

uint16_t message_uint16(Message *message) {
    const uint8_t *bytes = (const uint8_t *)message_bytes(message, 2);
    return (uint16_t)(bytes ? bytes[0] << 8 | bytes[1] : 0);
}

int32_t message_int32(Message *message) {
    const char *bytes = message_bytes(message, 4);
    return bytes ? (int32_t)load_uint32(bytes) : 0;
}

// ---- Writing ----

void wire_put(Wire *wire, const void *bytes, size_t size) {
    if (size == 0 || wire->fault || !reserve(wire, &wire->output, size)) return;
    memcpy(wire->output.data + wire->output.end, bytes, size);
    wire->output.end += size;
}

void wire_put_string(Wire *wire, const char *text) { wire_put(wire, text, strlen(text) + 1); }
void wire_put_byte(Wire *wire, char byte) { wire_put(wire, &byte, 1); }
void wire_put_int16(Wire *wire, int number) {
    wire_put(wire, &(uint16_t){htons((uint16_t)number)}, 2);
}
void wire_put_int32(Wire *wire, int64_t number) {
    wire_put(wire, &(uint32_t){htonl((uint32_t)number)}, 4);
}

void wire_begin(Wire *wire, char type) {
    wire->message_start = wire->output.end;
    wire_put(wire, (char[1 + LENGTH_SIZE]){type}, 1 + LENGTH_SIZE);
}

void wire_abandon(Wire *wire) { wire->output.end = wire->message_start; }

void wire_end(Wire *wire) {
    size_t size = wire->output.end - wire->message_start - 1;
    if (!wire->fault && size > INT32_MAX) fail(wire, WIRE_NO_MEMORY);
    if (wire->fault) {
        wire_abandon(wire);
        return;
    }
    memcpy(wire->output.data + wire->message_start + 1, &(uint32_t){htonl((uint32_t)size)},
           LENGTH_SIZE);
    if (wire->output.end >= FLUSH_SIZE) wire_flush(wire);
}

void wire_send(Wire *wire, char type, const void *body, size_t size) {
    wire_begin(wire, type);
    wire_put(wire, body, size);
    wire_end(wire);
}

void wire_flush(Wire *wire) {
    Bytes *output = &wire->output;
    while (!wire->fault && output->start < output->end) {
        size_t size = output->end - output->start;
        ssize_t count = wire->tls
                            ? SSL_write(wire->tls, output->data + output->start,
                                        size > INT32_MAX ? INT32_MAX : (int)size)
                            : send(wire->socket, output->data + output->start, size, MSG_NOSIGNAL);
        if (count > 0)
            output->start += (size_t)count;
        else
            await_retry(wire, count, POLLOUT);
    }
    if (!wire->fault) output->start = output->end = 0;
}

void wire_prepare_farewell(Wire *wire) {
    if (wire->fault != WIRE_CLOSED) wire->fault = WIRE_SOUND;
    wire->deadline = 1;
}
