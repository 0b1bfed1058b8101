// A sum of n damped waves at each time.
kernel void waves(global float *out, global const float *times, global const float *rates, int n) {
  int i = get_global_id(0);
  float time = times[i], sum = 0;
  for (int k = 0; k < n; k++)
    sum += exp(-0.125f * rates[k] * time) * sin(rates[k] * time);
  out[i] = sum;
}
