// loop.h: the event loop, which accepts clients, watches the idle ones, and handles signals.
#pragma once

#include <netdb.h>

#include "session.h"

enum { MAX_LISTENERS = 8 };

typedef struct {
    int sockets[MAX_LISTENERS];
    size_t count;
} Listeners;

// listen.c. Binds each address of the host, or logs why not. Without a password, all must be
// loopback addresses.
bool listeners_open(const ServerOptions *options, bool has_password, Listeners *listeners);
void listeners_announce(const Listeners *listeners);
bool may_listen(const struct addrinfo *addresses, bool has_password);
bool address_is_loopback(const struct sockaddr *address);
void address_print(const struct sockaddr *address, char *text, size_t size);

// Serves until SIGINT or SIGTERM, and returns once every session has ended. It closes the
// listeners.
bool loop_run(Service *service, const Listeners *listeners);
