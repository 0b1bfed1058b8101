// A matrix product. Each work-item sums a tile of 4 x 4 results, from panels in local memory.
kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void product(global float *c, global const float *a, global const float *b, int n) {
  local float rows[16][64], columns[16][64];
  int x = get_local_id(0), y = get_local_id(1);
  int top = get_group_id(1) * 64, left = get_group_id(0) * 64;
  float sums[4][4] = {{0}};
  for (int start = 0; start < n; start += 16) {
    for (int i = 0; i < 4; i++) {
      rows[x][y + 16 * i] = a[(top + y + 16 * i) * n + start + x];
      columns[y][x + 16 * i] = b[(start + y) * n + left + x + 16 * i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
          sums[i][j] += rows[k][4 * y + i] * columns[k][4 * x + j];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      c[(top + 4 * y + i) * n + left + 4 * x + j] = sums[i][j];
}
