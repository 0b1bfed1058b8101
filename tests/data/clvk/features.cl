#pragma OPENCL EXTENSION cl_khr_fp16 : enable
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant float table[3] = {1.5f, 2.5f, 3.5f};
typedef struct { float scale; int count; } Setting;

kernel void inner(global float8 *wide, global half *narrow, int unused) {
  wide[0] = fmod(wide[1], wide[2]);
  narrow[0] = fma(narrow[1], narrow[2], narrow[3]);
}

__attribute__((reqd_work_group_size(4, 2, 1))) __attribute__((vec_type_hint(float4)))
kernel void outer(read_only image2d_t in, write_only image2d_t out, sampler_t given, Setting setting,
                  global float8 *restrict wide, global half *narrow, local float *shared) {
  int2 place = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = read_imagef(in, nearest, place) + read_imagef(in, given, place);
  shared[place.x] = fmod(sum.x * setting.scale, table[setting.count]);
  barrier(CLK_LOCAL_MEM_FENCE);
  write_imagef(out, place, (float4)(shared[0]));
  printf("%d gives %f\n", place.x, shared[1]);
  inner(wide, narrow, 0);
}
