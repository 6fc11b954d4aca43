// server/launch.h: a real `freshet serve` on a free port of 127.0.0.1, and libpq to reach it.
#pragma once

#include <libpq-fe.h>
#include <stdio.h>
#include <sys/types.h>

#include "support/unit.h"

typedef struct {
    pid_t process;
    FILE *log;
    int port; // Zero if it ended without listening.
    char last_line[512];
} Server;

// Its database is in the fixture's directory. `options` ends with NULL, and `password` may be NULL.
Server server_launch(Fixture *fixture, const char *password, const char *const *options);
#define LAUNCH(state, ...) server_launch(*(state), NULL, (const char *[]){__VA_ARGS__})
int server_stop(Server *server, int signal); // Gives its exit status.

PGconn *server_try_connect(const Server *server, const char *parameters);
PGconn *server_connect(const Server *server);

// The rows, a line each with commas between the values, or else the command's tag, or else "error"
// and the SQLSTATE. It clears the result.
void assert_result(PGresult *result, const char *expected);
#define assert_answer(connection, sql, expected) assert_result(PQexec(connection, sql), expected)
