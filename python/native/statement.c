// Prepared statements.
#include "native.h"

static void statement_free(Statement *statement) {
    Connection *connection = statement->connection;
    if (statement->handle) {
        PyThreadState *thread = PyEval_SaveThread();
        pthread_mutex_lock(&connection->lock);
        if (connection->handle) freshet_finalize(statement->handle);
        pthread_mutex_unlock(&connection->lock);
        PyEval_RestoreThread(thread);
    }
    Py_XDECREF((PyObject *)connection);
    free_instance((PyObject *)statement);
}

static bool bind_value(Statement *statement, int number, PyObject *value) {
    FreshetStatement *handle = statement->handle;
    FreshetResult result;
    char *data;
    Py_ssize_t size;
    if (value == Py_None) {
        result = freshet_bind_null(handle, number);
    } else if (PyBytes_Check(value)) {
        if (PyBytes_AsStringAndSize(value, &data, &size) != 0) return false;
        result = freshet_bind_binary(handle, number, data, (size_t)size);
    } else {
        const char *text = PyUnicode_AsUTF8AndSize(value, &size);
        if (!text) return false;
        result = freshet_bind_text(handle, number, text, (size_t)size);
    }
    if (result != FRESHET_OK) raise_failure(freshet_error(statement->connection->handle));
    return result == FRESHET_OK;
}

// Each value is None, a text form, or the bytes of a bytea.
static PyObject *statement_bind(Statement *statement, PyObject *values) {
    Py_ssize_t count = PyTuple_Size(values);
    if (count < 0 || !connection_lock(statement->connection)) return NULL;
    int wanted = freshet_parameter_count(statement->handle);
    bool is_fine = count == wanted;
    if (!is_fine) {
        char message[96];
        (void)snprintf(message, sizeof message,
                       "the statement has %d parameters, but %zd were given", wanted, count);
        raise_failure(&(FreshetError){"42P02", message, "", "", 0});
    }
    for (int i = 0; is_fine && i < count; i++)
        is_fine = bind_value(statement, i + 1, PyTuple_GetItem(values, i));
    connection_unlock(statement->connection);
    return is_fine ? Py_NewRef(Py_None) : NULL;
}

// Gives the rows of the next batch: 0 at the end, and -1 if a subscription has none yet.
static PyObject *statement_step(Statement *statement, PyObject *unused) {
    Call call;
    if (!call_begin(&call, statement->connection)) return NULL;
    freshet_set_polling(statement->handle, true);
    FreshetResult result = freshet_step_batch(statement->handle, &statement->row_count);
    if (!call_end(&call, result)) return NULL;
    return PyLong_FromLong(result == FRESHET_WAITING ? -1 : (long)statement->row_count);
}

static PyObject *describe_columns(const FreshetStatement *handle) {
    PyObject *columns = PyList_New(freshet_column_count(handle));
    for (int i = 0; columns && i < freshet_column_count(handle); i++) {
        const FreshetColumn *column = freshet_column(handle, i);
        PyObject *fields = Py_BuildValue("ssiiii", column->name, column->type_name, column->type,
                                         column->element_type, column->precision, column->scale);
        if (!fields || PyList_SetItem(columns, i, fields) != 0) Py_CLEAR(columns);
    }
    return columns;
}

static PyObject *statement_describe(Statement *statement, PyObject *unused) {
    if (!connection_lock(statement->connection)) return NULL;
    const FreshetStatement *handle = statement->handle;
    PyObject *result =
        Py_BuildValue("iNN", freshet_statement_kind(handle),
                      PyBool_FromLong(freshet_is_subscription(handle)), describe_columns(handle));
    connection_unlock(statement->connection);
    return result;
}

static PyObject *read_number(Statement *statement, int64_t (*read)(const FreshetStatement *)) {
    if (!connection_lock(statement->connection)) return NULL;
    int64_t number = read(statement->handle);
    connection_unlock(statement->connection);
    return PyLong_FromLongLong(number);
}

static PyObject *statement_changed_rows(Statement *statement, PyObject *unused) {
    return read_number(statement, freshet_changed_rows);
}

static PyObject *statement_poll_timeout(Statement *statement, PyObject *unused) {
    return read_number(statement, freshet_poll_timeout);
}

static PyMethodDef statement_methods[] = {
    {"bind", (PyCFunction)statement_bind, METH_O},
    {"step", (PyCFunction)statement_step, METH_NOARGS},
    {"describe", (PyCFunction)statement_describe, METH_NOARGS},
    {"changed_rows", (PyCFunction)statement_changed_rows, METH_NOARGS},
    {"poll_timeout", (PyCFunction)statement_poll_timeout, METH_NOARGS},
    {"read_columns", (PyCFunction)statement_read_columns, METH_NOARGS},
    {"export_arrow", (PyCFunction)statement_export_arrow, METH_VARARGS},
    {"cut", (PyCFunction)statement_cut, METH_NOARGS},
    {"select_task", (PyCFunction)statement_select_task, METH_VARARGS},
    {"feed_task", (PyCFunction)statement_feed_task, METH_VARARGS},
    {"part_rows", (PyCFunction)statement_part_rows, METH_VARARGS},
    {NULL},
};

PyType_Spec statement_spec = {
    "freshet._native.Statement", sizeof(Statement), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){{Py_tp_dealloc, statement_free}, {Py_tp_methods, statement_methods}, {0}}};
