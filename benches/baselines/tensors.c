// Each pattern of the catalogue, as plain C with natural types. Blank lines part them.
#include <stdint.h>
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
#define FOR(index, count) for (int index = 0; index < (count); index++)
#define GROUPS(length, size) (((length) + (size) - 1) / (size))

void transpose_u8(const u8 *restrict s, u8 *restrict d, int h, int w) {
  FOR(x, w) FOR(y, h) d[x * h + y] = s[y * w + x];
}

void transpose_u16(const u16 *restrict s, u16 *restrict d, int h, int w) {
  FOR(x, w) FOR(y, h) d[x * h + y] = s[y * w + x];
}

void transpose_f32(const float *restrict s, float *restrict d, int h, int w) {
  FOR(x, w) FOR(y, h) d[x * h + y] = s[y * w + x];
}

void rotate_90(const u8 *restrict s, u8 *restrict d, int h, int w) {
  FOR(x, w) FOR(y, h) d[x * h + y] = s[(h - 1 - y) * w + x];
}

void rotate_180(const u8 *restrict s, u8 *restrict d, int h, int w) {
  FOR(i, h * w) d[i] = s[h * w - 1 - i];
}

void rotate_270(const u8 *restrict s, u8 *restrict d, int h, int w) {
  FOR(x, w) FOR(y, h) d[x * h + y] = s[y * w + w - 1 - x];
}

void rotate_argb_90(const u32 *restrict s, u32 *restrict d, int h, int w) {
  FOR(x, w) FOR(y, h) d[x * h + y] = s[(h - 1 - y) * w + x];
}

void mirror_rgb_image(const u8 *restrict s, u8 *restrict d, int h, int w) {
  FOR(y, h) FOR(x, w) FOR(c, 3) d[(y * w + x) * 3 + c] = s[(y * w + w - 1 - x) * 3 + c];
}

void nhwc_to_nchw(const u16 *restrict s, u16 *restrict d, int n, int p, int c) {
  FOR(i, n) FOR(k, c) FOR(j, p) d[(i * c + k) * p + j] = s[(i * p + j) * c + k];
}

void nchw_to_nhwc(const u16 *restrict s, u16 *restrict d, int n, int c, int p) {
  FOR(i, n) FOR(j, p) FOR(k, c) d[(i * p + j) * c + k] = s[(i * c + k) * p + j];
}

void to_d32(const u8 *restrict s, u8 *restrict d, int h, int w, int depth) {
  FOR(y, h) FOR(slice, GROUPS(depth, 32)) FOR(x, w) FOR(c, 32)
    *d++ = 32 * slice + c < depth ? s[(y * w + x) * depth + 32 * slice + c] : 0;
}

void from_d32(const u8 *restrict s, u8 *restrict d, int h, int depth, int w) {
  FOR(y, h) FOR(x, w) FOR(c, depth) *d++ = s[((y * GROUPS(depth, 32) + c / 32) * w + x) * 32 + c % 32];
}

void to_croutons(const u8 *restrict s, u8 *restrict d, int h, int w, int depth) {
  FOR(i, GROUPS(h, 8)) FOR(j, GROUPS(w, 8)) FOR(k, GROUPS(depth, 32)) FOR(a, 8) FOR(b, 8) FOR(e, 32) {
    int y = 8 * i + a, x = 8 * j + b, c = 32 * k + e;
    *d++ = y < h && x < w && c < depth ? s[(y * w + x) * depth + c] : 0;
  }
}

void pack_gemm_f32(const float *restrict s, float *restrict d, int rows, int columns) {
  FOR(m, GROUPS(rows, 32)) FOR(k, columns) FOR(n, 32) *d++ = 32 * m + n < rows ? s[(32 * m + n) * columns + k] : 0;
}

void pack_gemm_i8(const u8 *restrict s, u8 *restrict d, int rows, int columns) {
  FOR(m, GROUPS(rows, 32)) FOR(j, GROUPS(columns, 4)) FOR(n, 32) FOR(k, 4) {
    int y = 32 * m + n, x = 4 * j + k;
    *d++ = y < rows && x < columns ? s[y * columns + x] : 0;
  }
}

void pack_hmx_f16(const u16 *restrict s, u16 *restrict d, int rows, int columns) {
  FOR(m, GROUPS(rows, 32)) FOR(j, GROUPS(columns, 32)) FOR(k, 16) FOR(n, 32) FOR(v, 2) {
    int y = 32 * m + n, x = 32 * j + 2 * k + v;
    *d++ = y < rows && x < columns ? s[y * columns + x] : 0;
  }
}

void space_to_depth(const u8 *restrict s, u8 *restrict d, int h, int w) {
  FOR(y, h) FOR(x, w) FOR(a, 2) FOR(c, 6) *d++ = s[((2 * y + a) * w + x) * 6 + c];
}

void depth_to_space(const u16 *restrict s, u16 *restrict d, int c, int h, int w) {
  FOR(k, c) FOR(y, h) FOR(a, 2) FOR(x, w) FOR(b, 2) *d++ = s[((4 * k + 2 * a + b) * h + y) * w + x];
}

void bayer_to_planes(const u16 *restrict s, u16 *restrict d, int h, int w) {
  FOR(a, 2) FOR(b, 2) FOR(y, h) FOR(x, w) *d++ = s[((2 * y + a) * w + x) * 2 + b];
}

void to_patches(const u16 *restrict s, u16 *restrict d, int h, int w) {
  FOR(y, h) FOR(x, w) FOR(c, 3) FOR(p, 16) FOR(q, 16) *d++ = s[(((c * h + y) * 16 + p) * w + x) * 16 + q];
}

void split_heads(const u16 *restrict s, u16 *restrict d, int tokens, int heads) {
  FOR(n, heads) FOR(t, tokens) FOR(i, 64) *d++ = s[(t * heads + n) * 64 + i];
}
