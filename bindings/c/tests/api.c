// Every function, with good and bad input. Run it under a leak checker.

#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <hvx_shuffle.h>

static char *error;

// Whether `text` has `part`. It frees the text.
static bool has(char *text, const char *part) {
  bool found = text && strstr(text, part);
  hvx_shuffle_text_free(text);
  return found;
}

static void programs(void) {
  HvxShuffleOptions *options = hvx_shuffle_options_new();
  assert(hvx_shuffle_options_set(options, "elem", "u16", &error) && !error);
  assert(hvx_shuffle_options_set(options, "zero", "-2", NULL));
  assert(!hvx_shuffle_options_set(options, "elem", "0", &error) && has(error, "allowed are"));
  assert(!hvx_shuffle_options_set(options, "colour", "red", &error) && has(error, "no such option"));

  const int32_t mask[] = {65, -1, -2, 0};
  HvxShuffleProgram *program = hvx_shuffle_select(mask, 4, options, &error);
  hvx_shuffle_options_free(options);
  assert(program && !error && hvx_shuffle_program_inputs(program) == 2);
  uint8_t bytes[256];
  for (int at = 0; at < 256; at++) bytes[at] = (uint8_t)at;
  assert(!hvx_shuffle_program_run(program, bytes, 256, bytes, 127, &error) && has(error, "128 bytes"));
  assert(hvx_shuffle_program_run(program, bytes, 256, bytes, 128, &error));
  assert(!memcmp(bytes, "\x82\x83", 2) && !memcmp(bytes + 4, "\0\0\0\1", 4));
  assert(has(hvx_shuffle_program_print(program, "asm", "pick", &error), "pick:"));
  assert(has(hvx_shuffle_program_print(program, "c", "pick", &error), "pick_apply"));
  assert(has(hvx_shuffle_program_print(program, "llvm", "pick", &error), "@pick"));
  assert(!hvx_shuffle_program_print(program, "asm", "r7", &error) && has(error, "register"));
  assert(!hvx_shuffle_program_print(program, "cobol", "f", &error) && has(error, "allowed are"));
  hvx_shuffle_program_free(program);

  assert(!hvx_shuffle_select(mask, 4, NULL, &error) && has(error, "lane 2 is -2"));
  assert(!hvx_shuffle_select_text("0, 1O", NULL, &error) && has(error, "line 1, column 4"));
  program = hvx_shuffle_select_text("i - 1 for i in 0..128", NULL, &error);
  assert(strstr(hvx_shuffle_program_warnings(program), "lane 0 comes to -1"));
  assert(hvx_shuffle_program_cost(program)->ops == 1 && !hvx_shuffle_program_output(program, 1));
  hvx_shuffle_program_free(program);
}

static void streams(void) {
  HvxShuffleStream *stream = hvx_shuffle_stream("r g b -> r, g, b", NULL, &error);
  assert(hvx_shuffle_stream_cycles(stream) == 3 && hvx_shuffle_stream_floor(stream) == 3);
  assert(hvx_shuffle_stream_block_records(stream) == 128);
  assert(hvx_shuffle_program_inputs(hvx_shuffle_stream_block(stream)) == 3);
  assert(has(hvx_shuffle_stream_print(stream, "asm", "split", &error), "endloop0"));
  assert(has(hvx_shuffle_stream_print(stream, "c", "split", &error), "split_apply"));
  assert(has(hvx_shuffle_stream_print(stream, "llvm", "split", &error), "@split"));
  assert(has(hvx_shuffle_stream_print(stream, "header", "split", &error), "size_t records);"));
  hvx_shuffle_stream_free(stream);
  stream = hvx_shuffle_stream("x -> y:i16, y = x - z, z = u8", NULL, &error);
  assert(has(hvx_shuffle_stream_print(stream, "header", "centre", &error), "size_t records, int z);"));
  hvx_shuffle_stream_free(stream);
  assert(!hvx_shuffle_stream("r g -> x", NULL, &error) && has(error, "`x`"));

  HvxShuffleOptions *options = hvx_shuffle_options_new();
  assert(hvx_shuffle_options_set(options, "strided", "true", &error));
  assert(hvx_shuffle_options_set(options, "aligned", "both", &error));
  assert(hvx_shuffle_options_set(options, "prefetch", "4096", &error));
  stream = hvx_shuffle_stream("a b -> b a", options, &error);
  assert(has(hvx_shuffle_stream_print(stream, "header", "swap", &error), "size_t width, size_t height);"));
  assert(has(hvx_shuffle_stream_print(stream, "header", "swap", &error), "prefetches its inputs"));
  hvx_shuffle_stream_free(stream);
  hvx_shuffle_options_free(options);
}

static void tensors(void) {
  HvxShuffleOptions *options = hvx_shuffle_options_new();
  assert(hvx_shuffle_options_set(options, "pad", "true", &error));
  HvxShuffleRearrangement *function = hvx_shuffle_rearrange("w (d c) -> d w c, c=32", options, &error);
  assert(hvx_shuffle_rearrangement_floor(function) == 4 && hvx_shuffle_rearrangement_cycles(function) >= 4);
  assert(has(hvx_shuffle_rearrangement_print(function, "asm", "to_d32", &error), "endloop0"));
  assert(has(hvx_shuffle_rearrangement_print(function, "header", "to_d32", &error), "size_t w, size_t d);"));
  assert(!hvx_shuffle_rearrangement_print(function, "rust", "to_d32", &error) && has(error, "allowed are"));
  hvx_shuffle_rearrangement_free(function);
  assert(hvx_shuffle_options_set(options, "elem", "u v -> u, v", &error) && hvx_shuffle_options_set(options, "pad", "0", &error));
  function = hvx_shuffle_rearrange("w -> -w", options, &error);
  assert(has(hvx_shuffle_rearrangement_print(function, "header", "mirror", &error), "void *out0, void *out1, size_t w);"));
  hvx_shuffle_rearrangement_free(function);
  hvx_shuffle_options_free(options);

  assert(!hvx_shuffle_rearrange("h w -> w", NULL, &error) && has(error, "`h` is only on the left"));
  assert(!hvx_shuffle_rearrange(NULL, NULL, NULL) && !hvx_shuffle_rearrangement_cycles(NULL));
}

static void modules(void) {
  const char *module =
      "define <32 x float> @f(<32 x float> %a) \"target-features\"=\"+hvxv66,+hvx-length128b\" {\n"
      "  %r = shufflevector <32 x float> %a, <32 x float> poison, <32 x i32> splat (i32 7)\n"
      "  ret <32 x float> %r\n}\n";
  char *summary;
  assert(has(hvx_shuffle_rewrite(module, NULL, &summary, &error), "llvm.hexagon.V6"));
  assert(has(summary, "@f: replaced 1"));
  HvxShuffleOptions *options = hvx_shuffle_options_new();
  assert(hvx_shuffle_options_set(options, "skip", "f", &error));
  assert(has(hvx_shuffle_rewrite(module, options, NULL, &error), module));
  hvx_shuffle_options_free(options);
  assert(!hvx_shuffle_rewrite("define void @f() {", NULL, &summary, &error) && !summary && has(error, "line 1"));
}

static void kinds_of_failure(void) {
  HvxShuffleOptions *options = hvx_shuffle_options_new();
  assert(hvx_shuffle_options_set(options, "instructions", "vand", NULL));
  assert(!hvx_shuffle_select_text("1 0", options, NULL) && hvx_shuffle_last_failure() == HVX_SHUFFLE_FAILURE_NO_SEQUENCE);
  assert(!hvx_shuffle_select_text("1 O", options, NULL) && hvx_shuffle_last_failure() == HVX_SHUFFLE_FAILURE_BAD_INPUT);
  assert(hvx_shuffle_options_set(options, "lift", "false", NULL) && hvx_shuffle_last_failure() == HVX_SHUFFLE_FAILURE_NONE);
  assert(!hvx_shuffle_stream(NULL, options, NULL) && hvx_shuffle_last_failure() == HVX_SHUFFLE_FAILURE_BAD_INPUT);
  hvx_shuffle_options_free(options);
}

static void nulls_and_bad_text(void) {
  assert(!hvx_shuffle_select(NULL, 0, NULL, &error) && has(error, "empty"));
  assert(!hvx_shuffle_select(NULL, 4, NULL, &error) && has(error, "`indices` is null"));
  assert(!hvx_shuffle_select_text("\xff", NULL, &error) && has(error, "not UTF-8"));
  assert(!hvx_shuffle_options_set(NULL, "elem", "2", NULL) && !hvx_shuffle_stream(NULL, NULL, NULL));
  assert(!hvx_shuffle_program_print(NULL, "asm", "f", NULL) && !hvx_shuffle_rewrite(NULL, NULL, NULL, NULL));
  assert(!hvx_shuffle_program_step(NULL, 0) && !hvx_shuffle_program_cost(NULL) && !hvx_shuffle_stream_block(NULL));
  hvx_shuffle_options_free(NULL);
  hvx_shuffle_program_free(NULL);
  hvx_shuffle_stream_free(NULL);
  hvx_shuffle_text_free(NULL);
}

int main(void) {
  assert(!strcmp(HVX_SHUFFLE_VERSION, PACKAGE_VERSION));
  programs();
  kinds_of_failure();
  streams();
  tensors();
  modules();
  nulls_and_bad_text();
}
