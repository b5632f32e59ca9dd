// What a compiler does with a shuffle: select, then lower each step, with no case for any opcode.
// This one's IR is LLVM's, as text. `lower 3` prints a function that splits three channels.

#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <hvx_shuffle.h>

namespace {

constexpr int kLanes = 128;
const std::string kVector = "<32 x i32>";

using Program = std::unique_ptr<HvxShuffleProgram, decltype(&hvx_shuffle_program_free)>;

std::string spell(HvxShuffleType type) {
  switch (type) {
  case HVX_SHUFFLE_TYPE_PAIR: return "<64 x i32>";
  case HVX_SHUFFLE_TYPE_PREDICATE: return "<128 x i1>";
  case HVX_SHUFFLE_TYPE_SCALAR: return "i32";
  default: return kVector;
  }
}

std::string spell(const HvxShuffleOperand &operand) {
  const std::string type = spell(operand.value_type), number = std::to_string(operand.value);
  switch (operand.kind) {
  case HVX_SHUFFLE_KIND_INPUT: return type + " %in" + number;
  case HVX_SHUFFLE_KIND_STEP: return type + " %t" + number;
  case HVX_SHUFFLE_KIND_SCALAR: return type + " " + number;
  case HVX_SHUFFLE_KIND_ANY: return type + " undef";
  case HVX_SHUFFLE_KIND_TABLE: break;
  }
  std::string bytes;
  for (int at = 0; at < operand.value; at++)
    bytes += (at ? ", i8 " : "i8 ") + std::to_string(static_cast<int8_t>(operand.table[at]));
  return type + " bitcast (<128 x i8> <" + bytes + "> to " + type + ")";
}

void lower(const HvxShuffleProgram *program, std::ostream &out) {
  out << "target triple = \"hexagon\"\n"
      << "define void @split(ptr %from, ptr %to) \"target-cpu\"=\"hexagonv66\" "
      << "\"target-features\"=\"+hvxv66,+hvx-length128b\" {\n";
  for (size_t n = 0; n < hvx_shuffle_program_inputs(program); n++)
    out << "  %from" << n << " = getelementptr " << kVector << ", ptr %from, i32 " << n << "\n"
        << "  %in" << n << " = load " << kVector << ", ptr %from" << n << "\n";

  std::map<std::string, std::string> declarations;
  for (size_t n = 0; const HvxShuffleStep *step = hvx_shuffle_program_step(program, n); n++) {
    const std::string callee = spell(step->result_type) + " @" + step->llvm_intrinsic;
    std::string arguments, types;
    for (size_t at = 0; at < step->operand_count; at++) {
      arguments += (at ? ", " : "") + spell(step->operands[at]);
      types += (at ? ", " : "") + spell(step->operands[at].value_type);
    }
    out << "  %t" << n << " = call " << callee << "(" << arguments << ")\n";
    declarations[callee] = types;
  }

  for (size_t n = 0; const HvxShuffleOperand *output = hvx_shuffle_program_output(program, n); n++)
    out << "  %to" << n << " = getelementptr " << kVector << ", ptr %to, i32 " << n << "\n"
        << "  store " << spell(*output) << ", ptr %to" << n << "\n";
  out << "  ret void\n}\n";
  for (const auto &[callee, types] : declarations)
    out << "declare " << callee << "(" << types << ")\n";
}

} // namespace

int main(int count, char **arguments) {
  const int channels = count > 1 ? std::atoi(arguments[1]) : 3;
  std::vector<int32_t> mask;
  for (int channel = 0; channel < channels; channel++)
    for (int lane = 0; lane < kLanes; lane++)
      mask.push_back(channels * lane + channel);

  char *error;
  Program program(hvx_shuffle_select(mask.data(), mask.size(), nullptr, &error), hvx_shuffle_program_free);
  if (!program) {
    std::cerr << "error: " << error << "\n";
    hvx_shuffle_text_free(error);
    return 2;
  }
  std::cout << "; ops " << hvx_shuffle_program_cost(program.get())->ops << "\n";
  lower(program.get(), std::cout);
}
