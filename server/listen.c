// The sockets that the server listens on.
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "log.h"
#include "loop.h"

bool address_is_loopback(const struct sockaddr *address) {
    enum { LOOPBACK_NETWORK = 127 };
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               LOOPBACK_NETWORK;
    const struct in6_addr *wide = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return address->sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(wide);
}

void address_print(const struct sockaddr *address, char *text, size_t size) {
    char host[INET6_ADDRSTRLEN] = "?", port[8] = "?";
    bool is_wide = address->sa_family == AF_INET6;
    getnameinfo(address, is_wide ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), host,
                sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    (void)snprintf(text, size, is_wide ? "[%s]:%s" : "%s:%s", host, port);
}

// An address of a family that this machine lacks is passed over.
static bool listen_on(const struct addrinfo *address, Listeners *listeners) {
    int on = 1,
        listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        (address->ai_family != AF_INET6 ||
         setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on) == 0) &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0) {
        listeners->sockets[listeners->count++] = listener;
        return true;
    }
    int reason = errno;
    char text[64];
    address_print(address->ai_addr, text, sizeof text);
    log_event("cannot listen on %s: %s", text, strerror(reason));
    if (listener >= 0) close(listener);
    return reason == EAFNOSUPPORT || reason == EADDRNOTAVAIL;
}

bool may_listen(const struct addrinfo *addresses, bool has_password) {
    while (addresses && address_is_loopback(addresses->ai_addr)) addresses = addresses->ai_next;
    return has_password || !addresses;
}

bool listeners_open(const ServerOptions *options, bool has_password, Listeners *listeners) {
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM},
                    *addresses;
    char port[8];
    (void)snprintf(port, sizeof port, "%u", options->port);
    int failure = getaddrinfo(strcmp(options->host, "*") == 0 ? NULL : options->host, port, &hints,
                              &addresses);
    *listeners = (Listeners){.count = 0};
    if (failure) {
        log_event("cannot resolve \"%s\": %s", options->host, gai_strerror(failure));
        return false;
    }
    bool is_sound = may_listen(addresses, has_password);
    if (!is_sound)
        log_event("refusing to listen on %s with no password: use --password-file or "
                  "FRESHET_PASSWORD, or a loopback address",
                  options->host);
    for (const struct addrinfo *each = addresses;
         is_sound && each && listeners->count < MAX_LISTENERS; each = each->ai_next)
        is_sound = listen_on(each, listeners);
    freeaddrinfo(addresses);
    while (!is_sound && listeners->count > 0) close(listeners->sockets[--listeners->count]);
    return listeners->count > 0;
}

void listeners_announce(const Listeners *listeners) {
    for (size_t i = 0; i < listeners->count; i++) {
        struct sockaddr_storage address = {0};
        char text[64];
        getsockname(listeners->sockets[i], (struct sockaddr *)&address,
                    &(socklen_t){sizeof address});
        address_print((struct sockaddr *)&address, text, sizeof text);
        log_event("listening on %s", text);
    }
}
