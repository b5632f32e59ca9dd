// For Hexagon and for the host: exits with 0 if the example's generated functions give the right planes.

#include <stddef.h>

void prepare(const void *rgb, ptrdiff_t stride, void *scratch, void *planes, size_t width, size_t height);

enum { WIDTH = 150, HEIGHT = 3, STRIDE = 461, PIXELS = WIDTH * HEIGHT };
static unsigned char rgb[HEIGHT][STRIDE], scratch[4 * PIXELS], planes[4][HEIGHT][WIDTH];

int main(void) {
  for (int at = 0; at < HEIGHT * STRIDE; at++) rgb[at / STRIDE][at % STRIDE] = (unsigned char)(at % 251);
  prepare(rgb, STRIDE, scratch, planes, WIDTH, HEIGHT);
  int is_wrong = 0;
  for (int plane = 0; plane < 4; plane++)
    for (int y = 0; y < HEIGHT; y++)
      for (int x = 0; x < WIDTH; x++) is_wrong |= planes[plane][y][x] != (plane < 3 ? rgb[y][3 * x + 2 - plane] : 255);
  return is_wrong;
}

#ifdef __hexagon__
void _start(void) { __asm__ volatile("r0 = %0; r6 = #93; trap0(#1)" : : "r"(main()) : "r0", "r6"); }
#endif
