typedef struct __attribute__((aligned(16))) { float x; union { float f; int id; } u; } Point;
kernel void k(global float *out, global const Point *points, local float *tile, float2 scale) {
  size_t i = get_global_id(0);
  tile[i] = points[i].x;
  out[i] = tile[i] * scale.x + points[i].u.f;
}
