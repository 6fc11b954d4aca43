// options.h: the server's command line.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *database, *host;
    uint16_t port;
    const char **directories; // Ends with NULL, as does the next.
    const char **settings;    // Names and values, for freshet_open.
    const char *password_file, *certificate_file, *key_file;
    uint32_t max_connections, max_message_size, login_timeout_seconds;
    bool logs_connections, wants_help;
} ServerOptions;

// Says what is wrong on standard error. The options need releasing even then.
bool options_read(int argc, char **argv, ServerOptions *options);
void options_release(ServerOptions *options);
extern const char server_usage[];
