kernel void softplus(global float *out, global const float *in) {
  size_t i = get_global_id(0);
  out[i] = log(1.0f + exp(in[i]));
}
