/* Wraps a loop as a NumPy ufunc, which brings broadcasting, byte order and releasing the GIL. */
#define Py_LIMITED_API 0x030b0000
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <stdio.h>
#include <stdlib.h>
#include <numpy/ndarraytypes.h>
#include <numpy/ufuncobject.h>

#include "loops.h"

/* NumPy keeps pointers into this, so it lives as long as the process. */
struct definition {
    struct kernel kernel;
    PyUFuncGenericFunction function;
    void *data;
    char types[MAX_ARRAYS], name[64];
};

static void run(char **arrays, const npy_intp *count, const npy_intp *strides, void *kernel) {
    sf_run(kernel, *count, arrays, (const ptrdiff_t *)strides);
}

/* Appends the ufunc of a `struct loop` to a Python list, if it has not too many arrays or settings.
   `types` has NumPy's number for the type of each array, and `sizes` the bytes in one. */
void sf_add_ufunc(uintptr_t list, const char *name, uintptr_t loop, int is_staged, uintptr_t settle,
                  int inputs, int arrays, const char *types, const int *sizes, int setting_count,
                  const uint64_t *settings) {
    const int fits = arrays <= MAX_ARRAYS && setting_count <= MAX_SETTINGS
                     && (!is_staged || inputs <= MAX_STAGED_INPUTS);
    struct definition *made = fits ? malloc(sizeof *made) : NULL;
    if (!made) return;
    const struct kernel kernel = {(void *)loop, is_staged, (void *)settle, inputs, arrays};
    *made = (struct definition){kernel, run, &made->kernel};
    for (int k = 0; k < arrays; k++) made->types[k] = types[k], made->kernel.sizes[k] = sizes[k];
    for (int k = 0; k < setting_count; k++) made->kernel.settings[k] = settings[k];
    snprintf(made->name, sizeof made->name, "%s", name);

    PyGILState_STATE gil = PyGILState_Ensure(); /* cffi released it */
    PyObject *ufunc = PyUFunc_ImportUFuncAPI() < 0 ? NULL
        : PyUFunc_FromFuncAndData(&made->function, &made->data, made->types, 1, inputs,
                                  arrays - inputs, PyUFunc_None, made->name, NULL, 0);
    if (!ufunc || PyList_Append((PyObject *)list, ufunc) < 0) PyErr_Print();
    Py_XDECREF(ufunc);
    PyGILState_Release(gil);
}
