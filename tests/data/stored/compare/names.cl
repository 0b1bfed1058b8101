kernel void k(global float *img, global const float *in_img) {
  size_t i = get_global_id(0);
  img[i] += in_img[i];
}
