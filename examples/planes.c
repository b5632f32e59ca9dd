// An ordinary loop, for `hvx-shuffle cc`.

typedef unsigned char u8;

void to_planes(const u8 *restrict rgb, u8 *restrict r, u8 *restrict g, u8 *restrict b, int pixels) {
  for (int i = 0; i < pixels; i++) {
    r[i] = rgb[3 * i];
    g[i] = rgb[3 * i + 1];
    b[i] = rgb[3 * i + 2];
  }
}
