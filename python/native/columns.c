// Vectors as Python's simplest values. freshet/_values.py makes dates and the like of them.
#include "native.h"

static PyObject *read_numeric(const FreshetInt128 *number) {
    if (number->high == (int64_t)number->low >> 63)
        return PyLong_FromLongLong((int64_t)number->low);
    unsigned __int128 bits = (unsigned __int128)number->high << 64 | number->low;
    if (number->high < 0) bits = -bits;
    char digits[40];
    (void)snprintf(digits, sizeof digits, "%s%llx%016llx", number->high < 0 ? "-" : "",
                   (unsigned long long)(bits >> 64), (unsigned long long)bits);
    return PyLong_FromString(digits, NULL, 16);
}

static PyObject *read_value(FreshetType type, const void *values, size_t row) {
    switch (type) {
    case FRESHET_BOOLEAN: return PyBool_FromLong(((const uint8_t *)values)[row]);
    case FRESHET_SMALLINT: return PyLong_FromLong(((const int16_t *)values)[row]);
    case FRESHET_INTEGER:
    case FRESHET_DATE: return PyLong_FromLong(((const int32_t *)values)[row]);
    case FRESHET_BIGINT:
    case FRESHET_TIMESTAMP:
    case FRESHET_TIMESTAMPTZ:
    case FRESHET_TIME: return PyLong_FromLongLong(((const int64_t *)values)[row]);
    case FRESHET_REAL: return PyFloat_FromDouble(((const float *)values)[row]);
    case FRESHET_DOUBLE: return PyFloat_FromDouble(((const double *)values)[row]);
    case FRESHET_NUMERIC: return read_numeric((const FreshetInt128 *)values + row);
    case FRESHET_INTERVAL: {
        const FreshetInterval *interval = (const FreshetInterval *)values + row;
        return Py_BuildValue("iiL", interval->months, interval->days,
                             (long long)interval->microseconds);
    }
    default: {
        const FreshetBytes *bytes = (const FreshetBytes *)values + row;
        if (type == FRESHET_BYTEA)
            return PyBytes_FromStringAndSize(bytes->data, (Py_ssize_t)bytes->size);
        return PyUnicode_FromStringAndSize(bytes->data, (Py_ssize_t)bytes->size);
    }
    }
}

static PyObject *read_column(Statement *statement, int column) {
    FreshetVector vector;
    if (freshet_column_vector(statement->handle, column, &vector) != FRESHET_OK)
        return raise_failure(freshet_error(statement->connection->handle));
    FreshetType type = freshet_column(statement->handle, column)->type;
    PyObject *list = PyList_New((Py_ssize_t)statement->row_count);
    for (size_t row = 0; list && row < statement->row_count; row++) {
        bool is_null = vector.validity && !(vector.validity[row / 64] >> row % 64 & 1);
        PyObject *value = is_null ? Py_NewRef(Py_None) : read_value(type, vector.values, row);
        if (!value || PyList_SetItem(list, (Py_ssize_t)row, value) != 0) Py_CLEAR(list);
    }
    return list;
}

PyObject *statement_read_columns(Statement *statement, PyObject *unused) {
    if (!connection_lock(statement->connection)) return NULL;
    int count = freshet_column_count(statement->handle);
    PyObject *columns = PyList_New(count);
    for (int i = 0; columns && i < count; i++) {
        PyObject *column = read_column(statement, i);
        if (!column || PyList_SetItem(columns, i, column) != 0) Py_CLEAR(columns);
    }
    connection_unlock(statement->connection);
    return columns;
}
