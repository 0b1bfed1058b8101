#include "f.h"
__kernel void increment(__global float *x) { x[0] = f(1); }