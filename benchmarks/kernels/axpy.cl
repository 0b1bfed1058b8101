kernel void axpy(global float *sums, global const float *x, global const float *y, float a) {
  size_t i = get_global_id(0);
  sums[i] = a * x[i] + y[i];
}
