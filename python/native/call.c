// What goes around each call into the library: the GIL, the connection's lock, and Ctrl-C.
#include "native.h"

#include <unistd.h>

// Python's own handler only sets a flag, which nothing reads while the main thread is in a query.
static FreshetConnection *volatile interruptible;
static struct sigaction python_action;

static void interrupt(int number, siginfo_t *information, void *context) {
    FreshetConnection *connection = interruptible;
    if (connection)
        freshet_cancel(connection); // NOLINT(bugprone-signal-handler): it is safe there.
    if (python_action.sa_flags & SA_SIGINFO)
        python_action.sa_sigaction(number, information, context);
    else
        python_action.sa_handler(number);
}

static bool is_main_thread(void) {
    static _Thread_local int answer = -1;
    if (answer < 0) answer = gettid() == getpid();
    return answer;
}

static bool catch_interrupt(FreshetConnection *connection) {
    if (!is_main_thread() || interruptible) return false;
    sigaction(SIGINT, NULL, &python_action);
    if (python_action.sa_handler == SIG_DFL || python_action.sa_handler == SIG_IGN) return false;
    struct sigaction action = python_action;
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = interrupt;
    interruptible = connection;
    sigaction(SIGINT, &action, NULL);
    return true;
}

static PyObject *text_of(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *error_as_tuple(const FreshetError *error) {
    return Py_BuildValue("sNNNn", error->sqlstate, text_of(error->message), text_of(error->detail),
                         text_of(error->hint), (Py_ssize_t)error->position);
}

PyObject *raise_failure(const FreshetError *error) {
    PyObject *fields = error ? error_as_tuple(error) : PyErr_NoMemory();
    if (fields) PyErr_SetObject(failure_type, fields);
    Py_XDECREF(fields);
    return NULL;
}

bool connection_lock(Connection *connection) {
    if (pthread_mutex_trylock(&connection->lock) != 0) {
        PyThreadState *thread = PyEval_SaveThread();
        pthread_mutex_lock(&connection->lock);
        PyEval_RestoreThread(thread);
    }
    if (connection->handle) return true;
    connection_unlock(connection);
    raise_failure(&(FreshetError){"08003", "the connection is closed", "", "", 0});
    return false;
}

void connection_unlock(Connection *connection) { pthread_mutex_unlock(&connection->lock); }

bool call_begin(Call *call, Connection *connection) {
    if (!connection_lock(connection)) return false;
    *call = (Call){connection, .catches_interrupt = catch_interrupt(connection->handle)};
    call->thread = PyEval_SaveThread();
    return true;
}

bool call_end(Call *call, FreshetResult result) {
    if (call->catches_interrupt) {
        sigaction(SIGINT, &python_action, NULL);
        interruptible = NULL;
    }
    PyEval_RestoreThread(call->thread);
    bool is_fine = result != FRESHET_ERROR;
    if (!is_fine && PyErr_CheckSignals() == 0)
        raise_failure(freshet_error(call->connection->handle));
    connection_unlock(call->connection);
    return is_fine;
}

void free_instance(PyObject *instance) {
    PyTypeObject *type = Py_TYPE(instance);
    PyObject_Free(instance);
    Py_DECREF(type);
}
