// A row of each conversion of the catalogue, as plain C with natural types. Blank lines part them.
#include <stddef.h>
#include <stdint.h>
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;

static void rgb_to_planes(const u8 *restrict s, u8 *restrict r, u8 *restrict g, u8 *restrict b, int n) {
  for (int i = 0; i < n; i++) r[i] = s[3 * i], g[i] = s[3 * i + 1], b[i] = s[3 * i + 2];
}

static void planes_to_rgb(const u8 *restrict r, const u8 *restrict g, const u8 *restrict b, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[3 * i] = r[i], d[3 * i + 1] = g[i], d[3 * i + 2] = b[i];
}

static void rgb_to_bgra(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3, d += 4) d[0] = s[2], d[1] = s[1], d[2] = s[0], d[3] = 255;
}

static void bgra_to_rgb(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 4, d += 3) d[0] = s[2], d[1] = s[1], d[2] = s[0];
}

static void planes_to_opaque_rgba(const u8 *restrict r, const u8 *restrict g, const u8 *restrict b, u32 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = r[i] | g[i] << 8 | b[i] << 16 | 0xff000000;
}

static void yuyv_to_planes(const u8 *restrict s, u8 *restrict y, u8 *restrict u, u8 *restrict v, int n) {
  for (int i = 0; i < n; i++, s += 4) y[2 * i] = s[0], u[i] = s[1], y[2 * i + 1] = s[2], v[i] = s[3];
}

static void uyvy_to_nv16(const u8 *restrict s, u8 *restrict y, u8 *restrict uv, int n) {
  for (int i = 0; i < 2 * n; i++) uv[i] = s[2 * i], y[i] = s[2 * i + 1];
}

static void pcm24_to_pcm32(const u8 *restrict s, u32 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3) d[i] = s[0] << 8 | s[1] << 16 | (u32)s[2] << 24;
}

static void pcm32_to_pcm24(const u32 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, d += 3) d[0] = s[i] >> 8, d[1] = s[i] >> 16, d[2] = s[i] >> 24;
}

static void surround_to_planes(const i16 *restrict s, i16 *restrict l, i16 *restrict r, i16 *restrict c, i16 *restrict lfe,
                               i16 *restrict sl, i16 *restrict sr, int n) {
  for (int i = 0; i < n; i++, s += 6) l[i] = s[0], r[i] = s[1], c[i] = s[2], lfe[i] = s[3], sl[i] = s[4], sr[i] = s[5];
}

static void points_to_planes(const u32 *restrict s, u32 *restrict x, u32 *restrict y, u32 *restrict z, int n) {
  for (int i = 0; i < n; i++) x[i] = s[3 * i], y[i] = s[3 * i + 1], z[i] = s[3 * i + 2];
}

static void rgb565_to_rgb(const u16 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, d += 3) d[0] = s[i] >> 11 << 3, d[1] = s[i] >> 5 << 2, d[2] = s[i] << 3;
}

static void rgb565_to_rgba(const u16 *restrict s, u32 *restrict d, int n) {
  for (int i = 0; i < n; i++) {
    u32 r = s[i] >> 11, g = s[i] >> 5 & 63, b = s[i] & 31;
    d[i] = (r << 3 | r >> 2) | (g << 2 | g >> 4) << 8 | (b << 3 | b >> 2) << 16 | 0xff000000;
  }
}

static void rgb_to_rgb565(const u8 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3) d[i] = s[0] >> 3 << 11 | s[1] >> 2 << 5 | s[2] >> 3;
}

static void argb1555_to_bgra(const u16 *restrict s, u32 *restrict d, int n) {
  for (int i = 0; i < n; i++)
    d[i] = (s[i] & 0x1f) << 3 | (s[i] & 0x3e0) << 6 | (s[i] & 0x7c00) << 9 | (s[i] & 0x8000 ? 0xff000000 : 0);
}

static void argb4444_to_bgra(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < 2 * n; i++) d[2 * i] = (s[i] & 15) * 17, d[2 * i + 1] = (s[i] >> 4) * 17;
}

static void bgra_to_argb4444(const u32 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (s[i] >> 4 & 0xf) | (s[i] >> 8 & 0xf0) | (s[i] >> 12 & 0xf00) | (s[i] >> 16 & 0xf000);
}

static void ar30_to_bgra(const u32 *restrict s, u32 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (s[i] >> 2 & 0xff) | (s[i] >> 4 & 0xff00) | (s[i] >> 6 & 0xff0000) | 0xff000000;
}

static void bits_to_mask(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 8; k++) d[8 * i + k] = -(s[i] >> k & 1);
}

static void raw10_to_u16(const u8 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 5)
    for (int k = 0; k < 4; k++) d[4 * i + k] = s[k] << 2 | (s[4] >> 2 * k & 3);
}

static void u16_to_raw10(const u16 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 4, d += 5) {
    for (int k = 0; k < 4; k++) d[k] = s[k] >> 2;
    d[4] = (s[0] & 3) | (s[1] & 3) << 2 | (s[2] & 3) << 4 | s[3] << 6;
  }
}

static void raw12_to_u16(const u8 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3, d += 2) d[0] = s[0] << 4 | (s[2] & 15), d[1] = s[1] << 4 | s[2] >> 4;
}

static void u16_to_raw12(const u16 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 2, d += 3) d[0] = s[0] >> 4, d[1] = s[1] >> 4, d[2] = (s[0] & 15) | s[1] << 4;
}

static void raw14_to_u16(const u8 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 7) {
    u32 low = s[4] | s[5] << 8 | s[6] << 16;
    for (int k = 0; k < 4; k++) d[4 * i + k] = s[k] << 6 | (low >> 6 * k & 63);
  }
}

static void p010_to_u16(const u16 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = s[i] >> 6;
}

static void v210_to_u16(const u32 *restrict s, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, d += 3) d[0] = s[i] & 1023, d[1] = s[i] >> 10 & 1023, d[2] = s[i] >> 20 & 1023;
}

static void pcm24_to_i32(const u8 *restrict s, i32 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3) d[i] = s[0] | s[1] << 8 | (i8)s[2] * 65536;
}

static void pcm12_to_i16(const u8 *restrict s, i16 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3, d += 2) d[0] = (i16)(s[0] << 4 | s[1] << 12) >> 4, d[1] = (i16)(s[1] | s[2] << 8) >> 4;
}

static void i8_to_i16(const i8 *restrict s, i16 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = s[i];
}

static void i16_to_i32(const i16 *restrict s, i32 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = s[i];
}

static void u2_to_u8(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 4; k++) d[4 * i + k] = s[i] >> 2 * k & 3;
}

static void u4_to_u8(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[2 * i] = s[i] & 15, d[2 * i + 1] = s[i] >> 4;
}

static void i4_to_i8(const i8 *restrict s, i8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[2 * i] = (i8)(s[i] * 16) >> 4, d[2 * i + 1] = s[i] >> 4;
}

static void u8_to_u4(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = (s[2 * i] & 15) | s[2 * i + 1] << 4;
}

typedef struct { u16 d; u8 q[16]; } Q40;
static void q4_0_unpack(const Q40 *restrict s, u8 *restrict q, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, q += 32) {
    d[i] = s[i].d;
    for (int k = 0; k < 16; k++) q[k] = s[i].q[k] & 15, q[k + 16] = s[i].q[k] >> 4;
  }
}

typedef struct { u16 d, m; u8 q[16]; } Q41;
static void q4_1_unpack(const Q41 *restrict s, u8 *restrict q, u16 *restrict d, u16 *restrict m, int n) {
  for (int i = 0; i < n; i++, q += 32) {
    d[i] = s[i].d, m[i] = s[i].m;
    for (int k = 0; k < 16; k++) q[k] = s[i].q[k] & 15, q[k + 16] = s[i].q[k] >> 4;
  }
}

static void rgb565be_to_rgb(const u8 *restrict s, u8 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 2, d += 3) d[0] = s[0] & 0xf8, d[1] = s[0] << 5 | s[1] >> 5 << 2, d[2] = s[1] << 3;
}

static void r210_to_planes(const u32 *restrict s, u16 *restrict r, u16 *restrict g, u16 *restrict b, int n) {
  for (int i = 0; i < n; i++) {
    u32 word = __builtin_bswap32(s[i]);
    r[i] = word >> 20 & 1023, g[i] = word >> 10 & 1023, b[i] = word & 1023;
  }
}

static void pcm24be_to_i32(const u8 *restrict s, i32 *restrict d, int n) {
  for (int i = 0; i < n; i++, s += 3) d[i] = (i8)s[0] * 65536 | s[1] << 8 | s[2];
}

static void u8_to_i8(const u8 *restrict s, i8 *restrict d, int n) {
  for (int i = 0; i < n; i++) d[i] = s[i] - 128;
}

typedef struct { u16 d; u8 q[16]; } SignedQ40;
static void q4_0_to_i8(const SignedQ40 *restrict s, i8 *restrict q, u16 *restrict d, int n) {
  for (int i = 0; i < n; i++, q += 32) {
    d[i] = s[i].d;
    for (int k = 0; k < 16; k++) q[k] = (s[i].q[k] & 15) - 8, q[k + 16] = (s[i].q[k] >> 4) - 8;
  }
}

typedef struct { u16 d; u8 q[16]; } Iq4;
static void iq4_nl_to_i8(const Iq4 *restrict s, i8 *restrict q, u16 *restrict d, int n) {
  static const i8 values[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  for (int i = 0; i < n; i++, q += 32) {
    d[i] = s[i].d;
    for (int k = 0; k < 16; k++) q[k] = values[s[i].q[k] & 15], q[k + 16] = values[s[i].q[k] >> 4];
  }
}

static void to_hex(const u8 *restrict s, char *restrict d, int n) {
  for (int i = 0; i < n; i++) d[2 * i] = "0123456789abcdef"[s[i] >> 4], d[2 * i + 1] = "0123456789abcdef"[s[i] & 15];
}
