// Statements that are cut into slices, for freshet.dask.
#include "native.h"

#include "freshet_arrow.h"

static PyObject *describe_slices(const FreshetCut *cut) {
    PyObject *slices = PyList_New(cut->slice_count);
    for (int i = 0; slices && i < cut->slice_count; i++) {
        const FreshetSlice *slice = cut->slices[i];
        PyObject *fields =
            Py_BuildValue("iii", slice->task_count, slice->part_count, slice->reader);
        if (!fields || PyList_SetItem(slices, i, fields) != 0) Py_CLEAR(slices);
    }
    return slices;
}

PyObject *statement_cut(Statement *statement, PyObject *unused) {
    Call call;
    const FreshetCut *cut;
    if (!call_begin(&call, statement->connection) ||
        !call_end(&call, freshet_cut(statement->handle, &cut)))
        return NULL;
    if (!connection_lock(statement->connection)) return NULL;
    PyObject *result = Py_BuildValue("szN", cut->signature, cut->directory, describe_slices(cut));
    connection_unlock(statement->connection);
    return result;
}

PyObject *statement_select_task(Statement *statement, PyObject *arguments) {
    Call call;
    const char *signature;
    int slice, task;
    if (!PyArg_ParseTuple(arguments, "sii", &signature, &slice, &task) ||
        !call_begin(&call, statement->connection) ||
        !call_end(&call, freshet_select_task(statement->handle, signature, slice, task)))
        return NULL;
    Py_RETURN_NONE;
}

PyObject *statement_feed_task(Statement *statement, PyObject *arguments) {
    Call call;
    PyObject *capsule;
    int sender;
    if (!PyArg_ParseTuple(arguments, "iO", &sender, &capsule)) return NULL;
    struct ArrowArrayStream *stream = stream_of_capsule(capsule);
    if (!stream || !call_begin(&call, statement->connection) ||
        !call_end(&call, freshet_feed_task(statement->handle, sender, stream)))
        return NULL;
    Py_RETURN_NONE;
}

PyObject *statement_part_rows(Statement *statement, PyObject *arguments) {
    int part;
    if (!PyArg_ParseTuple(arguments, "i", &part) || !connection_lock(statement->connection))
        return NULL;
    size_t count = freshet_part_rows(statement->handle, part);
    connection_unlock(statement->connection);
    return PyLong_FromSize_t(count);
}
