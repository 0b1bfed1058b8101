// How long each point takes to leave the Mandelbrot set. A float decides when its loop ends.
kernel void escape(global int *turns, global const float *real, global const float *imaginary, int most) {
  int i = get_global_id(0), turn = 0;
  float a = real[i], b = imaginary[i], x = 0, y = 0;
  for (; turn < most && x * x + y * y < 4.0f; turn++) {
    float next = x * x - y * y + a;
    y = 2.0f * x * y + b;
    x = next;
  }
  turns[i] = turn;
}
