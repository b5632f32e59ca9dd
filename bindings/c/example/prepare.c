// An RGB image to four planes, by two functions that CMakeLists.txt describes in a line each.

#include "rgb_to_bgra.h"
#include "to_planes.h"

void prepare(const void *rgb, ptrdiff_t stride, void *scratch, void *planes, size_t width, size_t height) {
  rgb_to_bgra(rgb, stride, scratch, 4 * (ptrdiff_t)width, width, height);
  to_planes(scratch, planes, width * height);
}
