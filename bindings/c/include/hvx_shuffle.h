/* hvx-shuffle for C and C++. Made by cbindgen from src/; do not edit it.
 *
 * - Text is UTF-8 and ends with a zero. Each pointer is null, or valid for the whole call.
 * - A function that takes `error` returns null or false if it fails. It then puts a message there,
 *   and otherwise null; `error` itself may be null. hvx_shuffle_last_failure gives the kind.
 * - What is returned without `const` is yours to free, messages included. What is `const` lives as
 *   long as its handle.
 * - Null options are the defaults. A handle may be read by many threads at once.
 * - Later releases may add fields to the end of a cost or a step. */

#ifndef HVX_SHUFFLE_H
#define HVX_SHUFFLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HVX_SHUFFLE_VERSION "0.1.0"
#define HVX_SHUFFLE_VERSION_MAJOR 0
#define HVX_SHUFFLE_VERSION_MINOR 1
#define HVX_SHUFFLE_VERSION_PATCH 0

// Later releases may add kinds.
typedef enum {
  HVX_SHUFFLE_FAILURE_NONE,
  // Text that cannot be read, or an argument or option that is not allowed.
  HVX_SHUFFLE_FAILURE_BAD_INPUT,
  // The input is good, but the allowed instructions and registers leave no way to perform it.
  HVX_SHUFFLE_FAILURE_NO_SEQUENCE,
  // Assembly was asked for in the register convention, and the shuffle does not fit.
  HVX_SHUFFLE_FAILURE_TOO_LARGE_FOR_REGISTERS,
  // A bug in this library. No wrong code is returned.
  HVX_SHUFFLE_FAILURE_INTERNAL,
} HvxShuffleFailure;

typedef enum {
  HVX_SHUFFLE_TYPE_VECTOR,
  // Two vectors.
  HVX_SHUFFLE_TYPE_PAIR,
  // One bit for each byte of a vector.
  HVX_SHUFFLE_TYPE_PREDICATE,
  // A 32-bit constant, which some instructions need to stay one.
  HVX_SHUFFLE_TYPE_SCALAR,
} HvxShuffleType;

typedef enum {
  // The input vector whose number is `value`.
  HVX_SHUFFLE_KIND_INPUT,
  // The result of the step whose number is `value`.
  HVX_SHUFFLE_KIND_STEP,
  // `value` itself.
  HVX_SHUFFLE_KIND_SCALAR,
  // A constant vector: the `value` bytes at `table`.
  HVX_SHUFFLE_KIND_TABLE,
  // An output of which no lane matters.
  HVX_SHUFFLE_KIND_ANY,
} HvxShuffleKind;

// How a mask is read, and what is asked of the selector.
typedef struct HvxShuffleOptions HvxShuffleOptions;

// A checked sequence of HVX instructions.
typedef struct HvxShuffleProgram HvxShuffleProgram;

// A checked function `void NAME(const void *in, void *out, size_t sizes...)`; or, with the option
// "strided", with a stride after each pointer for each of its dimensions but the last.
typedef struct HvxShuffleRearrangement HvxShuffleRearrangement;

// A checked function `void NAME(const void *in..., void *out..., size_t records)`; or, with the
// option "strided", with a stride after each pointer and then a width and a height.
typedef struct HvxShuffleStream HvxShuffleStream;

// The figures of docs/cost-model.md. Cycles and stalls are a model's.
typedef struct {
  uint32_t ops;
  // No sequence has fewer ops.
  uint32_t lower_bound;
  uint32_t cycles;
  uint32_t packets;
  uint32_t stalls;
  uint32_t setup;
  uint32_t code_bytes;
  uint32_t table_bytes;
  uint32_t vector_registers;
  uint32_t predicate_registers;
  uint32_t nonresident_constants;
} HvxShuffleCost;

typedef struct {
  HvxShuffleKind kind;
  HvxShuffleType value_type;
  int32_t value;
  const uint8_t *table;
} HvxShuffleOperand;

// A call of one intrinsic.
typedef struct {
  // Such as "vdelta".
  const char *name;
  // Such as "Q6_V_vdelta_VV".
  const char *c_intrinsic;
  // Such as "llvm.hexagon.V6.vdelta.128B".
  const char *llvm_intrinsic;
  HvxShuffleType result_type;
  // It does not depend on the input, so a loop can hoist it.
  bool is_setup;
  // In the order that both intrinsics take them.
  const HvxShuffleOperand *operands;
  size_t operand_count;
} HvxShuffleStep;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Frees a message, or any other text that this library returned.
void hvx_shuffle_text_free(char *text);

// How this thread's last call of a function that takes `error` ended.
HvxShuffleFailure hvx_shuffle_last_failure(void);

// The defaults: a kernel on 128-byte vectors of bytes, for v66.
HvxShuffleOptions *hvx_shuffle_options_new(void);

// Sets one option, such as "elem" to "2" or "arch" to "v73". docs/bindings.md lists them.
bool hvx_shuffle_options_set(HvxShuffleOptions *options,
                             const char *name,
                             const char *value,
                             char **error);

void hvx_shuffle_options_free(HvxShuffleOptions *options);

// The cheapest sequence for `count` indices, of which -1 is a don't-care.
HvxShuffleProgram *hvx_shuffle_select(const int32_t *indices,
                                      size_t count,
                                      const HvxShuffleOptions *options,
                                      char **error);

// The same for a list, a formula, a reshape, a block of a conversion, or an @name of the catalogue.
HvxShuffleProgram *hvx_shuffle_select_text(const char *mask,
                                           const HvxShuffleOptions *options,
                                           char **error);

// A line for each thing in the mask's text that is legal, but probably a slip.
const char *hvx_shuffle_program_warnings(const HvxShuffleProgram *program);

const HvxShuffleCost *hvx_shuffle_program_cost(const HvxShuffleProgram *program);

// How many vectors it takes.
size_t hvx_shuffle_program_inputs(const HvxShuffleProgram *program);

// A step, or null after the last. Set-up comes first, and operands before their users.
const HvxShuffleStep *hvx_shuffle_program_step(const HvxShuffleProgram *program, size_t index);

// Where an output vector is, or null after the last.
const HvxShuffleOperand *hvx_shuffle_program_output(const HvxShuffleProgram *program, size_t index);

// The function `name`, in the language "asm", "c" or "llvm".
char *hvx_shuffle_program_print(const HvxShuffleProgram *program,
                                const char *language,
                                const char *name,
                                char **error);

// Executes the steps on this machine. Each size must be that of all the vectors, and the two
// arrays may be one.
bool hvx_shuffle_program_run(const HvxShuffleProgram *program,
                             const uint8_t *input,
                             size_t input_bytes,
                             uint8_t *output,
                             size_t output_bytes,
                             char **error);

void hvx_shuffle_program_free(HvxShuffleProgram *program);

// The quickest function found for a pattern in the notation of einops, such as "h w -> w -h".
HvxShuffleRearrangement *hvx_shuffle_rearrange(const char *pattern,
                                               const HvxShuffleOptions *options,
                                               char **error);

// The cycles that one more tile adds at the best alignment, in a model.
uint32_t hvx_shuffle_rearrangement_cycles(const HvxShuffleRearrangement *function);

// The cycles that a tile's loads or its stores take.
uint32_t hvx_shuffle_rearrangement_floor(const HvxShuffleRearrangement *function);

// The function `name`, in the language "asm", "c" or "llvm"; or, for "header", its prototype.
char *hvx_shuffle_rearrangement_print(const HvxShuffleRearrangement *function,
                                      const char *language,
                                      const char *name,
                                      char **error);

void hvx_shuffle_rearrangement_free(HvxShuffleRearrangement *function);

// A textual LLVM module with its loops lifted and its shuffles replaced. `summary`, unless it is
// null, gets a line for each function and one with the totals; or null on failure.
char *hvx_shuffle_rewrite(const char *llvm_module,
                          const HvxShuffleOptions *options,
                          char **summary,
                          char **error);

// The quickest loop found for a conversion such as "r g b -> b g r 255", or for any mask.
HvxShuffleStream *hvx_shuffle_stream(const char *conversion,
                                     const HvxShuffleOptions *options,
                                     char **error);

// The steps for one block, with any warnings about the text.
const HvxShuffleProgram *hvx_shuffle_stream_block(const HvxShuffleStream *stream);

// The cycles that one more aligned block adds, in a model.
uint32_t hvx_shuffle_stream_cycles(const HvxShuffleStream *stream);

// The cycles that a block's loads or its stores take.
uint32_t hvx_shuffle_stream_floor(const HvxShuffleStream *stream);

// The records in a block: the fewest that fill whole vectors in every array; with formulas, up to four times that.
size_t hvx_shuffle_stream_block_records(const HvxShuffleStream *stream);

// The function `name`, in the language "asm", "c" or "llvm"; or, for "header", its prototype.
char *hvx_shuffle_stream_print(const HvxShuffleStream *stream,
                               const char *language,
                               const char *name,
                               char **error);

void hvx_shuffle_stream_free(HvxShuffleStream *stream);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HVX_SHUFFLE_H */
