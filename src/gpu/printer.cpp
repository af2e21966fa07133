#include "gpu/printer.h"

#include <fmt/format.h>

namespace twiddle::gpu {
namespace {

/// Nine digits give a float back exactly, and seventeen a double.
std::string print_constant(const Instruction& constant, bool is_double, const Syntax& syntax) {
  const std::string digits =
      constant.type != Type::real
          ? fmt::format("{}{}", static_cast<int>(constant.literal), syntax.integer_suffix)
      : is_double ? fmt::format("{:.16e}", constant.literal)
                  : fmt::format("{:.8e}f", static_cast<float>(constant.literal));
  return digits[0] == '-' ? fmt::format("({})", digits) : digits;
}

}  // namespace

bool has_shorts(const Kernel& kernel) {
  return std::ranges::count(kernel.arrays, Type::u16, &ArrayInfo::element) > 0;
}

std::string print_body(const Kernel& kernel, const Syntax& syntax) {
  std::string body;
  std::vector<std::string> values;
  int depth = 1;
  int named = 0;
  for (const Instruction& instruction : kernel.instructions) {
    const Op op = instruction.op;
    const bool needs_name = !is_leaf(op) && instruction.type != Type::none;
    const std::string self = needs_name ? fmt::format("v{}", named++) : "";
    std::array<std::string, 3> operands;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (instruction.operands[i] >= 0) operands[i] = values[instruction.operands[i]];
    }
    std::string name;
    const auto fill = [&](std::string_view pattern, const std::string& a) {
      return fmt::format(fmt::runtime(pattern), fmt::arg("a", a), fmt::arg("b", operands[1]),
                         fmt::arg("c", operands[2]), fmt::arg("self", self), fmt::arg("name", name),
                         fmt::arg("type", syntax.type_name(instruction.type, kernel.is_double)));
    };
    if (op == Op::scalar) {
      name = kernel.scalars[instruction.target].name;
    } else if (instruction.target >= 0) {
      const ArrayInfo& array = kernel.arrays[instruction.target];
      name = array.name;
      if (array.space != Space::shared) operands[0] = fill(syntax.bound_index, operands[0]);
    }

    const std::string text = op == Op::constant
                                 ? print_constant(instruction, kernel.is_double, syntax)
                                 : fill(syntax.pattern(op), operands[0]);
    values.push_back(is_leaf(op) ? text : self);
    if (is_leaf(op)) continue;
    if (op == Op::begin_else || op == Op::end) --depth;
    body += std::string(2 * depth, ' ') +
            (is_statement(op) ? text : fill(syntax.definition, text)) + "\n";
    if (op == Op::begin_if || op == Op::begin_else || op == Op::begin_for) ++depth;
  }
  return body;
}

}  // namespace twiddle::gpu
