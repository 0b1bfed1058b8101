__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void k(global float *results, global const float *x, global const float *y, global const float *z) {
  size_t i = get_global_id(0);
  results[i] = fma(x[i], y[i], z[i]);
}
