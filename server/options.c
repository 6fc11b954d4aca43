#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char server_usage[] =
    "usage: freshet serve DATABASE [OPTION]...\n"
    "\n"
    "  --host HOST             the address to listen on (127.0.0.1)\n"
    "  --port N                the port (5433); 0 picks a free one\n"
    "  --allow-dir DIR         lets SQL read and write files under DIR; may be repeated\n"
    "  --password-file FILE    asks clients for the password on its first line;\n"
    "                          FRESHET_PASSWORD does the same\n"
    "  --tls-cert FILE         offers TLS with this certificate chain, in PEM form\n"
    "  --tls-key FILE          and this private key\n"
    "  --set NAME=VALUE        the default of a setting; may be repeated\n"
    "  --max-connections N     (1000)\n"
    "  --max-message-size N    in bytes (268435456)\n"
    "  --login-timeout N       in seconds (30)\n"
    "  --log-connections       logs each connection's start and end\n";

enum {
    HOST = 1,
    PORT,
    ALLOW_DIR,
    PASSWORD_FILE,
    TLS_CERT,
    TLS_KEY,
    SET,
    MAX_CONNECTIONS,
    MAX_MESSAGE_SIZE,
    LOGIN_TIMEOUT,
    LOG_CONNECTIONS,
    HELP,
};

static const struct option known[] = {
    {"host", required_argument, NULL, HOST},
    {"port", required_argument, NULL, PORT},
    {"allow-dir", required_argument, NULL, ALLOW_DIR},
    {"password-file", required_argument, NULL, PASSWORD_FILE},
    {"tls-cert", required_argument, NULL, TLS_CERT},
    {"tls-key", required_argument, NULL, TLS_KEY},
    {"set", required_argument, NULL, SET},
    {"max-connections", required_argument, NULL, MAX_CONNECTIONS},
    {"max-message-size", required_argument, NULL, MAX_MESSAGE_SIZE},
    {"login-timeout", required_argument, NULL, LOGIN_TIMEOUT},
    {"log-connections", no_argument, NULL, LOG_CONNECTIONS},
    {"help", no_argument, NULL, HELP},
    {0},
};

static bool refuse(const char *message) {
    (void)fprintf(stderr, "freshet serve: %s\n", message);
    return false;
}

static bool read_number(int option, uint32_t least, uint32_t most, uint32_t *number) {
    char *end;
    errno = 0;
    long long value = strtoll(optarg, &end, 10);
    *number = (uint32_t)value;
    if (errno == 0 && end != optarg && !*end && value >= least && value <= most) return true;
    (void)fprintf(stderr, "freshet serve: --%s takes a number from %u to %u, not \"%s\"\n",
                  known[option - 1].name, least, most, optarg);
    return false;
}

static void append(const char **list, const char *item) {
    while (*list) list++;
    *list = item;
}

static bool add_setting(ServerOptions *options) {
    char *equals = strchr(optarg, '=');
    if (!equals) return refuse("--set takes NAME=VALUE");
    *equals = '\0';
    append(options->settings, optarg);
    append(options->settings, equals + 1);
    return true;
}

static bool read_option(int option, ServerOptions *options) {
    uint32_t port;
    switch (option) {
    case HOST: options->host = optarg; return true;
    case PORT:
        if (!read_number(option, 0, UINT16_MAX, &port)) return false;
        options->port = (uint16_t)port;
        return true;
    case ALLOW_DIR: append(options->directories, optarg); return true;
    case PASSWORD_FILE: options->password_file = optarg; return true;
    case TLS_CERT: options->certificate_file = optarg; return true;
    case TLS_KEY: options->key_file = optarg; return true;
    case SET: return add_setting(options);
    case MAX_CONNECTIONS: return read_number(option, 1, 100000, &options->max_connections);
    case MAX_MESSAGE_SIZE: return read_number(option, 1024, 1 << 30, &options->max_message_size);
    case LOGIN_TIMEOUT: return read_number(option, 1, 3600, &options->login_timeout_seconds);
    case LOG_CONNECTIONS: options->logs_connections = true; return true;
    case HELP: options->wants_help = true; return true;
    default: return refuse("try --help");
    }
}

bool options_read(int argc, char **argv, ServerOptions *options) {
    *options = (ServerOptions){
        .host = "127.0.0.1",
        .port = 5433,
        .directories = calloc((size_t)argc + 1, sizeof(char *)),
        .settings = calloc(2 * (size_t)argc + 3, sizeof(char *)),
        .max_connections = 1000,
        .max_message_size = 1 << 28,
        .login_timeout_seconds = 30,
    };
    if (!options->directories || !options->settings) return refuse("out of memory");
    // A transaction that has written holds up every other writer.
    append(options->settings, "idle_in_transaction_session_timeout");
    append(options->settings, "5min");
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (!read_option(option, options)) return false;
    }
    if (options->wants_help) return true;
    if (optind != argc - 1) return refuse("name one database directory; try --help");
    options->database = argv[optind];
    return !options->certificate_file == !options->key_file ||
           refuse("--tls-cert and --tls-key go together");
}

void options_release(ServerOptions *options) {
    free((void *)options->directories);
    free((void *)options->settings);
}
