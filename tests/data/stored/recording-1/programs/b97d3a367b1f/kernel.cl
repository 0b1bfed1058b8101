
__kernel void increment(__global float *x) { x[get_global_id(0)] += 1; }
__kernel void kinds(__global float *a, __global float *b, __global float *none, long zero,
                    float scale, __local float *small, __local float *large) {
  size_t i = get_global_id(0);
  a[i] = b[i] * scale + zero + (none ? 100 : 0);
}
__kernel void pixels(read_only image2d_t in, sampler_t s, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, 2 * read_imagef(in, s, at));
}
__kernel void layered(read_only image1d_array_t a, read_only image3d_t b, __global float *x) {}
__kernel void viewed(read_only image1d_buffer_t a, __global float *x) { x[0] = 7; }
__kernel void crash(__global volatile int *none) { *none = 1; }
