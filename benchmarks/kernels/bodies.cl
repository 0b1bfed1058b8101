// The pull of n bodies on each body. The fourth lane of a body is its mass.
kernel void bodies(global float4 *pulls, global const float4 *bodies, int n, float softening) {
  int i = get_global_id(0);
  float4 own = bodies[i];
  float x = 0, y = 0, z = 0;
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    float inverse = 1.0f / sqrt(dx * dx + dy * dy + dz * dz + softening);
    float pull = other.w * inverse * inverse * inverse;
    x += dx * pull, y += dy * pull, z += dz * pull;
  }
  pulls[i] = (float4)(x, y, z, 0);
}
