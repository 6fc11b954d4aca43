#include "launch.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 16 };

Server server_launch(Fixture *fixture, const char *password, const char *const *options) {
    char path[96];
    (void)snprintf(path, sizeof path, "%s/database", fixture_directory(fixture));
    const char *arguments[MAX_ARGUMENTS] = {FRESHET_PROGRAM, "serve", path, "--port", "0"};
    for (size_t count = 5; *options; options++) arguments[count++] = *options;
    int log[2];
    assert_int_equal(pipe(log), 0);
    Server server = {fork()};
    assert_true(server.process >= 0);
    if (server.process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); // A failed test leaves no server behind.
        dup2(log[1], STDERR_FILENO);
        if (password)
            setenv("FRESHET_PASSWORD", password, true);
        else
            unsetenv("FRESHET_PASSWORD");
        execv(arguments[0], (char **)arguments);
        _exit(EXIT_FAILURE);
    }
    close(log[1]);
    server.log = fdopen(log[0], "r");
    while (!server.port && fgets(server.last_line, sizeof server.last_line, server.log)) {
        if (strstr(server.last_line, "listening on"))
            server.port = (int)strtol(strrchr(server.last_line, ':') + 1, NULL, 10);
    }
    return server;
}

int server_stop(Server *server, int signal) {
    int status;
    kill(server->process, signal);
    while (fgets(server->last_line, sizeof server->last_line, server->log)) {
        if (strstr(server->last_line, "Sanitizer") || strstr(server->last_line, "runtime error"))
            print_error("%s", server->last_line);
    }
    assert_int_equal(waitpid(server->process, &status, 0), server->process);
    (void)fclose(server->log);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

PGconn *server_try_connect(const Server *server, const char *parameters) {
    char text[256];
    (void)snprintf(text, sizeof text, "host=127.0.0.1 port=%d user=anyone dbname=anything %s",
                   server->port, parameters);
    return PQconnectdb(text);
}

PGconn *server_connect(const Server *server) {
    PGconn *connection = server_try_connect(server, "");
    if (PQstatus(connection) != CONNECTION_OK) fail_msg("%s", PQerrorMessage(connection));
    return connection;
}

void assert_result(PGresult *result, const char *expected) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        (void)fprintf(stream, "error %s", sqlstate ? sqlstate : "of the connection");
    if (PQresultStatus(result) == PGRES_COMMAND_OK) (void)fputs(PQcmdStatus(result), stream);
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < PQnfields(result); column++)
            (void)fprintf(stream, "%s%c",
                          PQgetisnull(result, row, column) ? "NULL"
                                                           : PQgetvalue(result, row, column),
                          column + 1 < PQnfields(result) ? ',' : '\n');
    }
    (void)fclose(stream);
    if (strcmp(text, expected) != 0) print_error("%s", PQresultErrorMessage(result));
    assert_string_equal(text, expected);
    free(text);
    PQclear(result);
}
