// Runs the pipeline from standard input to standard output, without a C library.

// halide_dimension_t and halide_buffer_t.
typedef struct { int min, extent, stride, flags; } Dimension;
typedef struct {
  long long device;
  void *interface, *host;
  long long flags;
  int type, dimensions;
  Dimension *dimension;
  void *padding;
} Buffer;

int brighten(Buffer *rgb, Buffer *bgra);

// QEMU's vector unit needs no lock.
int halide_qurt_hvx_lock(void *context) { return 0; }
void halide_qurt_hvx_unlock_as_destructor(void *context, void *object) {}

enum { READ = 63, WRITE = 64, EXIT = 93, UINT8 = 0x010801 };

static int system_call(int number, int first, void *data, int bytes) {
  register int r0 __asm__("r0") = first, r2 __asm__("r2") = bytes, r6 __asm__("r6") = number;
  register void *r1 __asm__("r1") = data;
  __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r6) : "memory");
  return r0;
}

// Halide may read a vector past the end.
static _Alignas(128) char in[3 * PIXELS + 128], out[4 * PIXELS];
static Dimension bytes[] = {{0, 3 * PIXELS, 1}}, pixels[] = {{0, 4, 1}, {0, PIXELS, 4}};
static Buffer rgb = {.host = in, .type = UINT8, .dimensions = 1, .dimension = bytes};
static Buffer bgra = {.host = out, .type = UINT8, .dimensions = 2, .dimension = pixels};

void _start(void) {
  for (int done = 0, more; (more = system_call(READ, 0, in + done, 3 * PIXELS - done)) > 0;) done += more;
  int status = brighten(&rgb, &bgra);
  system_call(WRITE, 1, out, sizeof out);
  system_call(EXIT, status, 0, 0);
}
