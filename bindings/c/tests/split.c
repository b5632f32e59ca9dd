// For Hexagon: calls the function that the example lowered, and exits with 0 if it splits the channels.

void split(const void *in, void *out);

static _Alignas(128) unsigned char in[CHANNELS * 128], out[CHANNELS * 128];

void _start(void) {
  for (int at = 0; at < CHANNELS * 128; at++) in[at] = (unsigned char)(at % 251);
  split(in, out);
  int is_wrong = 0;
  for (int at = 0; at < CHANNELS * 128; at++) is_wrong |= out[at] != in[at % 128 * CHANNELS + at / 128];
  __asm__ volatile("r0 = %0; r6 = #93; trap0(#1)" : : "r"(is_wrong) : "r0", "r6");
}
