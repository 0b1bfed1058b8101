/* Runs one of the hot core's kernels without Python: operand arrays in, the result out. */
#include <stdio.h>
#include <stdlib.h>

#include "loops.h"

int main(int argc, char **argv) {
    struct kernel kernel;
    if (argc != 3 || !sf_find(argv[1], sf_best_instruction_set(), &kernel)) return 1;
    const size_t count = atol(argv[2]);
    const int out = kernel.signature->arity;
    char *arrays[MAX_ARRAYS];
    ptrdiff_t strides[MAX_ARRAYS];
    for (int k = 0; k <= out; k++) {
        strides[k] = k < out ? kernel.signature->operand_size : kernel.signature->result_size;
        arrays[k] = malloc(count * strides[k]);
        if (k < out && fread(arrays[k], strides[k], count, stdin) != count) return 1;
    }
    sf_run(&kernel, count, arrays, strides);
    return fwrite(arrays[out], strides[out], count, stdout) != count;
}
