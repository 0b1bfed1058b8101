// Each kernel moves values of the type T in its own way, and `every` calls them all. U has T's width.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define JOIN_(x, y) x##y
#define JOIN(x, y) JOIN_(x, y)
#define V(n) JOIN(T, n)
#define KERNEL(name, kind) kernel void name(global kind *o, global const kind *a, \
    global const kind *b, T s, local T *shared)
#define i get_global_id(0)

typedef struct { int tag; T x; V(2) pair; float f; V(4) four; T some[3]; } Mixed;
typedef struct { int tag; T x; } Small;
constant T table[4] = {1.5, -0.0, INFINITY, 0x1p-20};
constant Small smalls[2] = {{1, 0.1}, {2, -3.0}};

KERNEL(scalars, T) { o[i] = a[i] < b[i] ? a[i] * s + (T)2 : copysign(a[i] / b[i], -s) + (int)(i & 7); }
KERNEL(two, V(2)) { o[i] = a[i] < b[i] ? a[i].yx + s : (V(2))(1, -2); }
KERNEL(three, V(3)) { o[i] = a[i].zxy - b[i], ((global T *)o)[4 * i + 3] = 0; /* its padding */ }
KERNEL(four, V(4)) { V(4) x = a[i]; x.y = b[i].w; o[i] = fabs(x.wzyx); }
KERNEL(eight, V(8)) { o[i] = (V(8))(a[i].hi, -b[i].even); }
KERNEL(sixteen, V(16)) { V(16) x = a[i]; x.sf = s; o[i] = (V(16))(x.odd, b[i].lo); }
KERNEL(structs, Mixed) {
  Mixed m = a[i];
  m.x += b[i].some[i % 3];
  m.four.z = b[i].pair.y;
  o[i].x = m.x, o[i].four = m.four, o[i].some[1] = m.some[2], o[i].tag = m.tag, o[i].f = m.f;
}
Small swapped(Small x, T y) { x.x = y - x.x; return x; }
KERNEL(copies, Small) { Small x = swapped(a[i], s); o[i].x = x.x, o[i].tag = x.tag; }
KERNEL(tables, T) { T own[5] = {1, 2, 3}; own[i % 5] = a[i]; o[i] = table[i & 3] + smalls[i & 1].x + own[i % 3]; }
KERNEL(packed, T) {
  if (i < 8) vstore3(vload3(i + 1, a).zyx, i, o);
  else if (i < 12) vstore4(vload4(i, b + 1), i, o);
}
KERNEL(choices, V(4)) {
  V(4) x = select(a[i], b[i], isless(a[i], b[i]));
  o[i] = bitselect(x, b[i], (V(4))(-0.0));
}
KERNEL(shuffles, V(4)) { o[i] = shuffle2(a[i], b[i], (JOIN(U, 4))(i, 7, 0, 5)); }
KERNEL(groups, T) {
  local T own[16];
  shared[get_local_id(0)] = a[i], own[get_local_id(0)] = b[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  o[i] = shared[15 - get_local_id(0)] - own[get_local_id(0) ^ 1];
}
KERNEL(async, T) {
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t done = async_work_group_copy(shared, a + 16 * get_group_id(0), 16, 0);
  wait_group_events(1, &done);
  prefetch(b, 1);
  o[i] = shared[15 - get_local_id(0)];
}
KERNEL(bits, T) { o[i] = JOIN(as_, T)((U)(JOIN(as_, U)(a[i]) / (U)(JOIN(as_, U)(b[i]) >> (i & 63) | 1))); }
KERNEL(outputs, T) { T whole; int e; o[i] = modf(a[i], &whole) + frexp(b[i], &e) + whole * e; }
KERNEL(floats, T) { o[i] = (float)a[i] + (float)(b[i] > 0); }

#define CALL(name, kind, n) \
    name((global kind *)(o + 4096 * n), (global kind *)(a + 4096 * n), (global kind *)b, s, shared)
KERNEL(every, uchar) {
  CALL(scalars, T, 0);
  CALL(two, V(2), 1);
  CALL(three, V(3), 2);
  CALL(four, V(4), 3);
  CALL(eight, V(8), 4);
  CALL(sixteen, V(16), 5);
  CALL(structs, Mixed, 6);
  CALL(copies, Small, 7);
  CALL(tables, T, 8);
  CALL(packed, T, 9);
  CALL(choices, V(4), 10);
  CALL(shuffles, V(4), 11);
  CALL(groups, T, 12);
  CALL(async, T, 13);
  CALL(bits, T, 14);
  CALL(outputs, T, 15);
  CALL(floats, T, 16);
}
