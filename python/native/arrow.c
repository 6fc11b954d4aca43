// Arrow's PyCapsule interface, in both directions.
// A result is fetched whole before its stream is handed out. The receiver may read the stream on
// any thread and at any later time, when the connection may be busy or gone.
#include "native.h"

#include <errno.h>

#include "freshet_arrow.h"

static const char capsule_name[] = "arrow_array_stream";

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray *arrays;
    size_t count, capacity, next;
    _Atomic int reference_count; // The stream, and each schema that it has given.
} Fetched;

static void release_fetched(Fetched *fetched) {
    if (--fetched->reference_count > 0) return;
    if (fetched->schema.release) fetched->schema.release(&fetched->schema);
    free(fetched);
}

// A shallow copy, whose strings are the original's.
typedef struct {
    Fetched *owner;
    struct ArrowSchema *children[];
} SchemaView;

static void release_view(struct ArrowSchema *schema) {
    SchemaView *view = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    release_fetched(view->owner);
    free(view);
    schema->release = NULL;
}

static int view_schema(Fetched *owner, const struct ArrowSchema *source, struct ArrowSchema *copy) {
    size_t count = (size_t)source->n_children;
    SchemaView *view = calloc(1, sizeof *view + count * (sizeof(void *) + sizeof *copy));
    if (!view) return ENOMEM;
    view->owner = owner;
    owner->reference_count++;
    *copy = (struct ArrowSchema){source->format,
                                 source->name,
                                 source->metadata,
                                 source->flags,
                                 .children = view->children,
                                 .release = release_view,
                                 .private_data = view};
    for (size_t i = 0; i < count; i++) {
        view->children[copy->n_children++] = (struct ArrowSchema *)(view->children + count) + i;
        if (view_schema(owner, source->children[i], view->children[i]) == 0) continue;
        release_view(copy);
        return ENOMEM;
    }
    return 0;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    Fetched *fetched = stream->private_data;
    return view_schema(fetched, &fetched->schema, schema);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    Fetched *fetched = stream->private_data;
    *array =
        fetched->next < fetched->count ? fetched->arrays[fetched->next++] : (struct ArrowArray){0};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) { return NULL; }

static void release_stream(struct ArrowArrayStream *stream) {
    Fetched *fetched = stream->private_data;
    for (size_t i = fetched->next; i < fetched->count; i++)
        fetched->arrays[i].release(&fetched->arrays[i]);
    free(fetched->arrays);
    release_fetched(fetched);
    stream->release = NULL;
}

static void free_capsule(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, capsule_name);
    if (stream->release) stream->release(stream);
    free(stream);
}

static PyObject *new_capsule(Fetched **fetched) {
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    *fetched = calloc(1, sizeof **fetched);
    PyObject *capsule =
        stream && *fetched ? PyCapsule_New(stream, capsule_name, free_capsule) : PyErr_NoMemory();
    if (!capsule) {
        free(stream);
        free(*fetched);
        return NULL;
    }
    (*fetched)->reference_count = 1;
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, *fetched};
    return capsule;
}

static bool make_room(Fetched *fetched) {
    if (fetched->count < fetched->capacity) return true;
    fetched->capacity = 2 * fetched->capacity + 8;
    struct ArrowArray *arrays = realloc(fetched->arrays, fetched->capacity * sizeof *arrays);
    if (arrays) fetched->arrays = arrays;
    return arrays != NULL;
}

static void skip_rows(struct ArrowArray *array, int64_t count) {
    array->length -= count;
    for (int64_t i = 0; i < array->n_children && count > 0; i++) {
        struct ArrowArray *column = array->children[i];
        column->offset += count;
        column->length -= count;
        if (column->null_count > 0) column->null_count = -1;
    }
}

// Takes the rows of the current batch that Python has read already.
PyObject *statement_export_arrow(Statement *statement, PyObject *arguments) {
    Py_ssize_t skipped;
    Fetched *fetched;
    Call call;
    if (!PyArg_ParseTuple(arguments, "n", &skipped)) return NULL;
    if (skipped < 0 || (size_t)skipped > statement->row_count)
        return PyErr_Format(PyExc_ValueError, "the batch has fewer rows");
    PyObject *capsule = new_capsule(&fetched);
    if (!capsule || !call_begin(&call, statement->connection)) {
        Py_XDECREF(capsule);
        return NULL;
    }
    FreshetResult result = freshet_arrow_schema(statement->handle, &fetched->schema);
    if (result == FRESHET_OK && statement->row_count > 0) result = FRESHET_ROW;
    while (result == FRESHET_ROW && make_room(fetched)) {
        result = freshet_arrow_array(statement->handle, &fetched->arrays[fetched->count]);
        fetched->count += result != FRESHET_ERROR;
    }
    statement->row_count = 0;
    if (fetched->count > 0) skip_rows(&fetched->arrays[0], skipped);
    if (call_end(&call, result) && result != FRESHET_ROW) return capsule;
    Py_DECREF(capsule);
    return result == FRESHET_ROW ? PyErr_NoMemory() : NULL;
}

struct ArrowArrayStream *stream_of_capsule(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, capsule_name);
    if (!stream || stream->release) return stream;
    PyErr_SetString(PyExc_ValueError, "the stream has been read");
    return NULL;
}

PyObject *connection_register_arrow(Connection *connection, PyObject *arguments) {
    const char *name;
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "sO", &name, &capsule)) return NULL;
    struct ArrowArrayStream *stream = NULL;
    if (capsule != Py_None) stream = stream_of_capsule(capsule);
    if (capsule != Py_None && !stream) return NULL;
    Call call;
    if (!call_begin(&call, connection) ||
        !call_end(&call, freshet_register_arrow(connection->handle, name, stream)))
        return NULL;
    Py_RETURN_NONE;
}
