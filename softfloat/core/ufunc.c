/* Wraps a loop as a NumPy ufunc, which brings broadcasting, byte order and releasing the GIL. */
#define Py_LIMITED_API 0x030b0000
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <stdlib.h>
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

#include "loops.h"

/* NumPy keeps pointers into this, so it lives as long as the process. */
struct definition {
    struct kernel kernel;
    PyUFuncGenericFunction function;
    void *data;
    char types[MAX_ARRAYS];
};

static void run(char **arrays, const npy_intp *count, const npy_intp *strides, void *kernel) {
    sf_run(kernel, *count, arrays, (const ptrdiff_t *)strides);
}

/* Appends the ufunc to a Python list, or leaves the list alone if there is no such kernel. */
void sf_append_ufunc(uintptr_t list, const char *name, int instruction_set, const char *types) {
    struct definition *made = malloc(sizeof *made);
    if (!made || !sf_find(name, instruction_set, &made->kernel)) {
        free(made);
        return;
    }
    const struct signature *signature = made->kernel.signature;
    made->function = run;
    made->data = &made->kernel;
    memcpy(made->types, types, signature->arity + 1);

    PyGILState_STATE gil = PyGILState_Ensure(); /* cffi released it */
    PyObject *ufunc = PyUFunc_ImportUFuncAPI() < 0 ? NULL
        : PyUFunc_FromFuncAndData(&made->function, &made->data, made->types, 1, signature->arity, 1,
                                  PyUFunc_None, signature->name, NULL, 0);
    if (!ufunc || PyList_Append((PyObject *)list, ufunc) < 0) PyErr_Print();
    Py_XDECREF(ufunc);
    PyGILState_Release(gil);
}
