#include "wrapped.h"
kernel void k(global float *results, global const float *x, global const float *y) {
  size_t i = get_global_id(0);
  results[i] = fmod(fmodf(wrapped(x[i], y[i]), y[i]), y[i]);
}
