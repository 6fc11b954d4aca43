// Starting and stopping: the password, the certificate, the database and the listeners.
#include "server.h"

#include <errno.h>
#include <openssl/err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "log.h"
#include "loop.h"

enum { MAX_PASSWORD_SIZE = 1024, EXIT_USAGE = 2 };

static bool read_password_file(const char *path, char *password, size_t size) {
    FILE *file = fopen(path, "re");
    bool is_read = file && (fgets(password, (int)size, file) || !ferror(file));
    if (!is_read) log_event("cannot read the password file \"%s\": %s", path, strerror(errno));
    if (file) (void)fclose(file);
    password[strcspn(password, "\r\n")] = '\0';
    return is_read;
}

static bool load_secret(Service *service, ScramSecret *secret) {
    const char *path = service->options->password_file;
    char line[MAX_PASSWORD_SIZE + 2] = "";
    const char *password = path ? line : getenv("FRESHET_PASSWORD");
    if (!password) return true;
    if (path && !read_password_file(path, line, sizeof line)) return false;
    bool is_usable = *password && strlen(password) <= MAX_PASSWORD_SIZE;
    if (!is_usable)
        log_event("the password must have from 1 to %d bytes", MAX_PASSWORD_SIZE);
    else if (scram_make_secret(password, secret))
        service->secret = secret;
    else
        log_event("cannot derive keys from the password");
    OPENSSL_cleanse(line, sizeof line);
    return service->secret != NULL;
}

static bool load_certificate(Service *service) {
    const ServerOptions *options = service->options;
    if (!options->certificate_file) return true;
    SSL_CTX *tls = service->tls = SSL_CTX_new(TLS_server_method());
    if (tls && SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION) &&
        SSL_CTX_use_certificate_chain_file(tls, options->certificate_file) == 1 &&
        SSL_CTX_use_PrivateKey_file(tls, options->key_file, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(tls) == 1) {
        SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
        SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
        return true;
    }
    char reason[256];
    ERR_error_string_n(ERR_get_error(), reason, sizeof reason);
    log_event("cannot use the certificate \"%s\" with the key \"%s\": %s",
              options->certificate_file, options->key_file, reason);
    return false;
}

static bool check_directories(const Service *service) {
    FreshetConnection *connection;
    if (freshet_connect(service->database, &connection) != FRESHET_OK) return false;
    bool are_sound = freshet_confine(connection, service->options->directories) == FRESHET_OK;
    if (!are_sound) log_event("--allow-dir: %s", freshet_error(connection)->message);
    freshet_disconnect(connection);
    return are_sound;
}

static bool log_failure(const char *what, const FreshetError *error) {
    log_event("cannot %s the database: %s%s%s", what, error->message, *error->hint ? ". " : "",
              error->hint);
    freshet_error_free(error);
    return false;
}

// Each client takes two descriptors, and the usual soft limit is 1,024.
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool serve(Service *service) {
    const ServerOptions *options = service->options;
    const FreshetError *error;
    Listeners listeners;
    raise_descriptor_limit();
    (void)signal(SIGPIPE, SIG_IGN);
    if (!listeners_open(options, service->secret != NULL, &listeners)) return false;
    if (freshet_open(options->database, options->settings, &service->database, &error) !=
        FRESHET_OK)
        return log_failure("open", error);
    bool has_served = check_directories(service);
    if (has_served && !service->secret)
        log_event("no password is set: any local user can connect, and read and change everything");
    has_served = has_served && loop_run(service, &listeners);
    if (freshet_close(service->database, &error) != FRESHET_OK) return log_failure("close", error);
    if (has_served) log_event("stopped");
    return has_served;
}

int server_main(int argc, char **argv) {
    ServerOptions options;
    ScramSecret secret;
    Service service = {&options, .lock = PTHREAD_MUTEX_INITIALIZER};
    int status = EXIT_SUCCESS;
    if (!options_read(argc, argv, &options))
        status = EXIT_USAGE;
    else if (options.wants_help)
        (void)fputs(server_usage, stdout);
    else if (!load_secret(&service, &secret) || !load_certificate(&service) || !serve(&service))
        status = EXIT_FAILURE;
    SSL_CTX_free(service.tls);
    options_release(&options);
    return status;
}
