// The module, and its types.
#include "native.h"

PyObject *failure_type;
PyTypeObject *database_type, *connection_type, *statement_type;

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

PyMODINIT_FUNC PyInit__native(void); // NOLINT(bugprone-reserved-identifier): Python's name.
PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "freshet._native", NULL, -1};
    PyObject *module = PyModule_Create(&definition);
    if (!module) return NULL;
    failure_type = PyErr_NewException("freshet._native.Failure", NULL, NULL);
    if (PyModule_AddObjectRef(module, "Failure", failure_type) == 0 &&
        PyModule_AddStringConstant(module, "version", freshet_version()) == 0 &&
        add_type(module, &database_spec, &database_type) &&
        add_type(module, &connection_spec, &connection_type) &&
        add_type(module, &statement_spec, &statement_type))
        return module;
    Py_DECREF(module);
    return NULL;
}
