// Databases and connections. A database closes when its last connection has.
#include "native.h"

#include <unistd.h>

static PyObject *database_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    enum { MOST_OPTIONS = 256 };
    const char *path, *options[MOST_OPTIONS + 1] = {0};
    Py_ssize_t path_size;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "z#O!", &path, &path_size, &PyTuple_Type, &given)) return NULL;
    if (PyTuple_Size(given) > MOST_OPTIONS || PyTuple_Size(given) % 2 != 0)
        return PyErr_Format(PyExc_ValueError, "the settings are not a few names and values");
    for (Py_ssize_t i = 0; i < PyTuple_Size(given); i++)
        if (!PyArg_Parse(PyTuple_GetItem(given, i), "s", &options[i])) return NULL;
    Database *database = (Database *)PyType_GenericAlloc(type, 0);
    if (!database) return NULL;
    const FreshetError *error;
    PyThreadState *thread = PyEval_SaveThread();
    FreshetResult result = freshet_open(path, options, &database->handle, &error);
    PyEval_RestoreThread(thread);
    if (result == FRESHET_OK) return (PyObject *)database;
    Py_DECREF(database);
    raise_failure(error);
    freshet_error_free(error);
    return NULL;
}

static void database_free(Database *database) {
    PyThreadState *thread = PyEval_SaveThread();
    freshet_close(database->handle, NULL);
    PyEval_RestoreThread(thread);
    free_instance((PyObject *)database);
}

PyType_Spec database_spec = {
    "freshet._native.Database", sizeof(Database), 0, Py_TPFLAGS_DEFAULT,
    (PyType_Slot[]){{Py_tp_new, database_new}, {Py_tp_dealloc, database_free}, {0}}};

static void keep_notice(void *user, const FreshetError *notice) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *fields = error_as_tuple(notice);
    if (!fields || PyList_Append(((Connection *)user)->notices, fields) != 0) PyErr_Clear();
    Py_XDECREF(fields);
    PyGILState_Release(state);
}

static PyObject *connection_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    Database *database;
    PyObject *notices;
    if (!PyArg_ParseTuple(arguments, "O!O!", database_type, &database, &PyList_Type, &notices))
        return NULL;
    Connection *connection = (Connection *)PyType_GenericAlloc(type, 0);
    if (!connection) return NULL;
    // The garbage collector may finalize a statement in the middle of another's call.
    connection->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    connection->cancel_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    connection->database = Py_NewRef((PyObject *)database);
    connection->notices = Py_NewRef(notices);
    if (freshet_connect(database->handle, &connection->handle) != FRESHET_OK) {
        Py_DECREF(connection);
        return PyErr_NoMemory();
    }
    freshet_on_notice(connection->handle, keep_notice, connection);
    return (PyObject *)connection;
}

static PyObject *connection_close(Connection *connection, PyObject *unused) {
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&connection->lock);
    pthread_mutex_lock(&connection->cancel_lock);
    FreshetConnection *handle = connection->handle;
    connection->handle = NULL;
    pthread_mutex_unlock(&connection->cancel_lock);
    freshet_disconnect(handle);
    pthread_mutex_unlock(&connection->lock);
    PyEval_RestoreThread(thread);
    Py_CLEAR(connection->database);
    Py_RETURN_NONE;
}

static void connection_free(Connection *connection) {
    Py_XDECREF(connection_close(connection, NULL));
    Py_XDECREF(connection->notices);
    free_instance((PyObject *)connection);
}

static PyObject *connection_cancel(Connection *connection, PyObject *unused) {
    pthread_mutex_lock(&connection->cancel_lock);
    if (connection->handle) freshet_cancel(connection->handle);
    pthread_mutex_unlock(&connection->cancel_lock);
    Py_RETURN_NONE;
}

static PyObject *connection_status(Connection *connection, PyObject *unused) {
    if (!connection_lock(connection)) return NULL;
    FreshetTransactionStatus status = freshet_transaction_status(connection->handle);
    connection_unlock(connection);
    return PyLong_FromLong(status);
}

static PyObject *connection_copy_setting(Connection *connection, PyObject *arguments) {
    Connection *source;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O!s", connection_type, &source, &name) ||
        !connection_lock(source))
        return NULL;
    PyObject *value = Py_BuildValue("y", freshet_setting(source->handle, name));
    connection_unlock(source);
    const char *text = value ? PyBytes_AsString(value) : NULL;
    Call call;
    bool is_fine = text && call_begin(&call, connection) &&
                   call_end(&call, freshet_set(connection->handle, name, text));
    Py_XDECREF(value);
    return is_fine ? Py_NewRef(Py_None) : NULL;
}

static PyObject *connection_begin_group(Connection *connection, PyObject *unused) {
    if (!connection_lock(connection)) return NULL;
    freshet_group_begin(connection->handle);
    connection_unlock(connection);
    Py_RETURN_NONE;
}

static PyObject *connection_end_group(Connection *connection, PyObject *has_failed) {
    Call call;
    if (!call_begin(&call, connection)) return NULL;
    if (has_failed == Py_True) freshet_fail_transaction(connection->handle);
    if (!call_end(&call, freshet_group_end(connection->handle))) return NULL;
    Py_RETURN_NONE;
}

static void wake(void *user) {
    // If the pipe is full, the reader is bound to wake anyway.
    (void)!write(((Connection *)user)->wake_descriptor, "", 1);
}

static PyObject *connection_wake_through(Connection *connection, PyObject *descriptor) {
    if (!PyArg_Parse(descriptor, "i", &connection->wake_descriptor) || !connection_lock(connection))
        return NULL;
    freshet_on_change(connection->handle, wake, connection);
    connection_unlock(connection);
    Py_RETURN_NONE;
}

static uint32_t *read_oids(PyObject *tuple) {
    uint32_t *oids = PyMem_Calloc((size_t)PyTuple_Size(tuple) + 1, sizeof *oids);
    if (!oids) return (uint32_t *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        if (PyArg_Parse(PyTuple_GetItem(tuple, i), "I", &oids[i])) continue;
        PyMem_Free(oids);
        return NULL;
    }
    return oids;
}

// Gives the statement at the offset, or None, and the offset of the next.
static PyObject *connection_prepare(Connection *connection, PyObject *arguments) {
    PyObject *bytes, *types;
    Py_ssize_t offset;
    if (!PyArg_ParseTuple(arguments, "SnO!", &bytes, &offset, &PyTuple_Type, &types)) return NULL;
    if (offset < 0 || offset > PyBytes_Size(bytes))
        return PyErr_Format(PyExc_ValueError, "bad offset");
    const char *sql = PyBytes_AsString(bytes), *tail = NULL;
    int type_count = (int)PyTuple_Size(types);
    uint32_t *oids = read_oids(types);
    Statement *statement = oids ? (Statement *)PyType_GenericAlloc(statement_type, 0) : NULL;
    Call call;
    bool is_fine = statement && call_begin(&call, connection);
    if (is_fine) {
        is_fine = call_end(&call, freshet_prepare_typed(connection->handle, sql + offset, oids,
                                                        type_count, &statement->handle, &tail));
        statement->connection = (Connection *)Py_NewRef((PyObject *)connection);
    }
    PyObject *result =
        is_fine ? Py_BuildValue("On", statement->handle ? (PyObject *)statement : Py_None,
                                (Py_ssize_t)(tail - sql))
                : NULL;
    Py_XDECREF((PyObject *)statement);
    PyMem_Free(oids);
    return result;
}

static PyMethodDef connection_methods[] = {
    {"close", (PyCFunction)connection_close, METH_NOARGS},
    {"cancel", (PyCFunction)connection_cancel, METH_NOARGS},
    {"status", (PyCFunction)connection_status, METH_NOARGS},
    {"copy_setting", (PyCFunction)connection_copy_setting, METH_VARARGS},
    {"begin_group", (PyCFunction)connection_begin_group, METH_NOARGS},
    {"end_group", (PyCFunction)connection_end_group, METH_O},
    {"wake_through", (PyCFunction)connection_wake_through, METH_O},
    {"prepare", (PyCFunction)connection_prepare, METH_VARARGS},
    {"register_arrow", (PyCFunction)connection_register_arrow, METH_VARARGS},
    {NULL},
};

PyType_Spec connection_spec = {"freshet._native.Connection", sizeof(Connection), 0,
                               Py_TPFLAGS_DEFAULT,
                               (PyType_Slot[]){{Py_tp_new, connection_new},
                                               {Py_tp_dealloc, connection_free},
                                               {Py_tp_methods, connection_methods},
                                               {0}}};
