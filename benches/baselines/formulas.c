// A row of each formula of the catalogue, as plain C with natural types. Blank lines part them.
#include <stdint.h>
typedef uint8_t u8;
typedef uint16_t u16;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef struct { int y[3], u[3], v[3], r_v, g_u, g_v, b_u; } Matrix;
static const Matrix BT601 = {{66, 129, 25}, {-38, -74, 112}, {112, -94, -18}, 409, 100, 208, 516};
static const Matrix BT709 = {{47, 157, 16}, {-26, -86, 112}, {112, -102, -10}, 459, 55, 136, 541};
static inline int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
static inline u8 luma(const Matrix *m, int r, int g, int b) { return (m->y[0] * r + m->y[1] * g + m->y[2] * b + 0x1080) >> 8; }
static inline u8 chroma(const int *w, int r, int g, int b) { return (w[0] * r + w[1] * g + w[2] * b + 0x8080) >> 8; }
static inline void pixel(const Matrix *m, int y, int u, int v, u8 *r, u8 *g, u8 *b) {
  int l = 298 * (y - 16) + 128;
  *r = clamp((l + m->r_v * (v - 128)) >> 8, 0, 255);
  *g = clamp((l - m->g_u * (u - 128) - m->g_v * (v - 128)) >> 8, 0, 255);
  *b = clamp((l + m->b_u * (u - 128)) >> 8, 0, 255);
}

static void rgb_to_grey(const u8 *restrict s, u8 *restrict y, int n) {
  for (int i = 0; i < n; i++, s += 3) y[i] = (77 * s[0] + 150 * s[1] + 29 * s[2] + 128) >> 8;
}

static void bgra_to_luma(const u8 *restrict s, u8 *restrict y, int n) {
  for (int i = 0; i < n; i++, s += 4) y[i] = luma(&BT601, s[2], s[1], s[0]);
}

static void rgb_to_bt601(const u8 *restrict s, u8 *restrict y, u8 *restrict u, u8 *restrict v, int n) {
  for (int i = 0; i < n; i++, s += 3) {
    y[i] = luma(&BT601, s[0], s[1], s[2]);
    u[i] = chroma(BT601.u, s[0], s[1], s[2]), v[i] = chroma(BT601.v, s[0], s[1], s[2]);
  }
}

static void bt601_to_rgb(const u8 *restrict y, const u8 *restrict u, const u8 *restrict v, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, d += 3) pixel(&BT601, y[i], u[i], v[i], d, d + 1, d + 2);
}

static void rgb_to_bt709(const u8 *restrict s, u8 *restrict y, u8 *restrict u, u8 *restrict v, int n) {
  for (int i = 0; i < n; i++, s += 3) {
    y[i] = luma(&BT709, s[0], s[1], s[2]);
    u[i] = chroma(BT709.u, s[0], s[1], s[2]), v[i] = chroma(BT709.v, s[0], s[1], s[2]);
  }
}

static void bt709_to_rgb(const u8 *restrict y, const u8 *restrict u, const u8 *restrict v, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, d += 3) pixel(&BT709, y[i], u[i], v[i], d, d + 1, d + 2);
}

static void nv12_to_rgb(const u8 *restrict y, const u8 *restrict z, const u8 *restrict c, u8 *restrict d, u8 *restrict e, int n) {
  for (int i = 0; i < n; i++, y += 2, z += 2, c += 2, d += 6, e += 6) {
    pixel(&BT601, y[0], c[0], c[1], d, d + 1, d + 2), pixel(&BT601, y[1], c[0], c[1], d + 3, d + 4, d + 5);
    pixel(&BT601, z[0], c[0], c[1], e, e + 1, e + 2), pixel(&BT601, z[1], c[0], c[1], e + 3, e + 4, e + 5);
  }
}

static void nv12_709_to_bgra(const u8 *restrict y, const u8 *restrict z, const u8 *restrict c, u8 *restrict d, u8 *restrict e, int n) {
  for (int i = 0; i < n; i++, y += 2, z += 2, c += 2, d += 8, e += 8) {
    pixel(&BT709, y[0], c[0], c[1], d + 2, d + 1, d), pixel(&BT709, y[1], c[0], c[1], d + 6, d + 5, d + 4);
    pixel(&BT709, z[0], c[0], c[1], e + 2, e + 1, e), pixel(&BT709, z[1], c[0], c[1], e + 6, e + 5, e + 4);
    d[3] = d[7] = e[3] = e[7] = 255;
  }
}

static void rgb_to_nv12(const u8 *restrict s, const u8 *restrict t, u8 *restrict y, u8 *restrict z, u8 *restrict c, int n) {
  for (int i = 0; i < n; i++, s += 6, t += 6, y += 2, z += 2, c += 2) {
    y[0] = luma(&BT601, s[0], s[1], s[2]), y[1] = luma(&BT601, s[3], s[4], s[5]);
    z[0] = luma(&BT601, t[0], t[1], t[2]), z[1] = luma(&BT601, t[3], t[4], t[5]);
    int r = (s[0] + s[3] + t[0] + t[3] + 2) >> 2, g = (s[1] + s[4] + t[1] + t[4] + 2) >> 2, b = (s[2] + s[5] + t[2] + t[5] + 2) >> 2;
    c[0] = chroma(BT601.u, r, g, b), c[1] = chroma(BT601.v, r, g, b);
  }
}

static void yuy2_to_rgb(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 4, d += 6)
    pixel(&BT601, s[0], s[1], s[3], d, d + 1, d + 2), pixel(&BT601, s[2], s[1], s[3], d + 3, d + 4, d + 5);
}

static void rgb_to_yuy2(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 6, d += 4) {
    int r = (s[0] + s[3] + 1) >> 1, g = (s[1] + s[4] + 1) >> 1, b = (s[2] + s[5] + 1) >> 1;
    d[0] = luma(&BT601, s[0], s[1], s[2]), d[2] = luma(&BT601, s[3], s[4], s[5]);
    d[1] = chroma(BT601.u, r, g, b), d[3] = chroma(BT601.v, r, g, b);
  }
}

static void halve_grey(const u8 *restrict s, const u8 *restrict t, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (s[2 * i] + s[2 * i + 1] + t[2 * i] + t[2 * i + 1] + 2) >> 2;
}

static void halve_bgra(const u8 *restrict s, const u8 *restrict t, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 8, t += 8, d += 4)
    for (int c = 0; c < 4; c++) d[c] = (s[c] + s[c + 4] + t[c] + t[c + 4] + 2) >> 2;
}

static void premultiply(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 4, d += 4) {
    for (int c = 0; c < 3; c++) d[c] = (s[c] * s[3] + 127) / 255;
    d[3] = s[3];
  }
}

static void u10_to_u8(const u16 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = clamp(((s[i] & 1023) + 2) >> 2, 0, 255);
}

static void u16_to_u8(const u16 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (s[i] + 128) / 257;
}

static void u8_to_u10(const u8 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (1023 * s[i] + 127) / 255;
}

static void stereo_to_mono(const i16 *restrict s, i16 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (s[2 * i] + s[2 * i + 1]) >> 1;
}

static void subtract_zero_point(const u8 *restrict s, i16 *restrict d, int n, u8 zero) {
  for (int i = 0; i < n; i++) d[i] = s[i] - zero;
}

static void requantise(const i32 *restrict s, i8 *restrict d, int n, i32 scale, i8 zero) {
  for (int i = 0; i < n; i++) d[i] = clamp((i32)(((int64_t)s[i] * scale + 0x40000000) >> 31) + zero, -128, 127);
}
