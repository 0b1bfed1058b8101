/* Runs the hot core's loops without Python, as tests/oracles/foreign_core.py asks.

   Each request is a key, numbers of 64 bits that describe the kernel, and the input arrays. The
   output arrays come back. Meanwhile the processor rounds upward and flushes subnormals. */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include "loops.h"

#ifdef __aarch64__
static uint64_t state(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}
static void flush_subnormals(void) { __asm__ volatile("msr fpcr, %0" ::"r"(state() | 1 << 24)); }
#else
#include <xmmintrin.h>
static uint64_t state(void) { return _mm_getcsr(); }
static void flush_subnormals(void) { _mm_setcsr(_mm_getcsr() | 0x8040); }
#endif

static uint64_t number(void) {
    uint64_t read;
    if (fread(&read, sizeof read, 1, stdin) != 1) exit(2);
    return read;
}

int main(void) {
    fesetround(FE_UPWARD);
    flush_subnormals();
    const uint64_t before = state();
    for (char key[25] = {0}; fread(key, 24, 1, stdin);) {
        struct kernel kernel = {sf_find(key, 0), 0, 0, {0}, {0}};
        const size_t count = number();
        kernel.inputs = number(), kernel.arrays = number();
        for (int k = 0; k < kernel.arrays; k++) kernel.sizes[k] = number();
        for (int k = 0, settings = number(); k < settings; k++) kernel.settings[k] = number();
        char *arrays[MAX_ARRAYS];
        ptrdiff_t strides[MAX_ARRAYS];
        for (int k = 0; k < kernel.arrays; k++) {
            arrays[k] = malloc(count * (strides[k] = kernel.sizes[k]));
            if (k < kernel.inputs && fread(arrays[k], strides[k], count, stdin) != count) return 2;
        }
        sf_run(&kernel, count, arrays, strides);
        for (int k = 0; k < kernel.arrays; free(arrays[k++]))
            if (k >= kernel.inputs) fwrite(arrays[k], strides[k], count, stdout);
    }
    return state() != before;
}
