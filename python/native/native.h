// python/native/native.h: freshet._native, the C interface with Python's calling conventions.
// It uses only the stable ABI, so one build serves every Python from 3.10 on.
// - Each call into the library is made between call_begin and call_end, without the GIL and with
//   the connection's lock. The lock is never waited for with the GIL held.
// - A failure raises _native.Failure(sqlstate, message, detail, hint, position).
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <pthread.h>
#include <signal.h>

#include "freshet.h"

typedef struct {
    PyObject base;
    FreshetDatabase *handle;
} Database;

typedef struct {
    PyObject base;
    FreshetConnection *handle; // NULL once it is closed, and so are its statements.
    PyObject *database;
    PyObject *notices; // A list.
    pthread_mutex_t lock;
    pthread_mutex_t cancel_lock; // Keeps the handle alive for another thread's cancel.
    int wake_descriptor;
} Connection;

typedef struct {
    PyObject base;
    FreshetStatement *handle;
    Connection *connection;
    size_t row_count; // Of the current batch.
} Statement;

extern PyObject *failure_type;
extern PyTypeObject *database_type, *connection_type, *statement_type;
extern PyType_Spec database_spec, connection_spec, statement_spec;

typedef struct {
    Connection *connection;
    PyThreadState *thread;
    bool catches_interrupt;
} Call;

// call.c. These return false with an exception set.
bool connection_lock(Connection *connection); // Keeps the GIL.
void connection_unlock(Connection *connection);
bool call_begin(Call *call, Connection *connection);
bool call_end(Call *call, FreshetResult result);
PyObject *error_as_tuple(const FreshetError *error);
PyObject *raise_failure(const FreshetError *error); // NULL.
void free_instance(PyObject *instance);

// columns.c. The current batch, as a list for each column.
PyObject *statement_read_columns(Statement *statement, PyObject *unused);

// slices.c
PyObject *statement_cut(Statement *statement, PyObject *unused);
PyObject *statement_select_task(Statement *statement, PyObject *arguments);
PyObject *statement_feed_task(Statement *statement, PyObject *arguments);
PyObject *statement_part_rows(Statement *statement, PyObject *arguments);

// arrow.c
struct ArrowArrayStream *stream_of_capsule(PyObject *capsule); // NULL with an exception set.
PyObject *statement_export_arrow(Statement *statement, PyObject *arguments);
PyObject *connection_register_arrow(Connection *connection, PyObject *arguments);
