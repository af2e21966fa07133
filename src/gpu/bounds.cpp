#include "gpu/bounds.h"

#include <algorithm>

namespace twiddle::gpu {
namespace {

Bounds of_condition(bool is_certain, bool is_possible) {
  return {is_certain ? 1 : 0, is_possible ? 1 : 0};
}

Bounds unwrapped(const Instruction& instruction, const Bounds& a, const Bounds& b, const Bounds& c,
                 int group_threads) {
  const bool divides = a.least >= 0 && b.least > 0;
  switch (instruction.op) {
    case Op::constant:
      return {static_cast<Index>(instruction.literal), static_cast<Index>(instruction.literal)};
    case Op::thread_index: return {0, group_threads - 1};
    case Op::add: return {a.least + b.least, a.most + b.most};
    case Op::subtract: return {a.least - b.most, a.most - b.least};
    case Op::negate: return {-a.most, -a.least};
    case Op::multiply: {
      const auto [least, most] =
          std::minmax({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
      return {least, most};
    }
    case Op::divide: return divides ? Bounds{a.least / b.most, a.most / b.least} : Bounds();
    case Op::remainder: return b.least > 0 ? Bounds{0, b.most - 1} : Bounds();
    case Op::min: return {std::min(a.least, b.least), std::min(a.most, b.most)};
    case Op::max: return {std::max(a.least, b.least), std::max(a.most, b.most)};
    case Op::select: return {std::min(b.least, c.least), std::max(b.most, c.most)};
    case Op::begin_for: return {a.least, std::max(a.least, b.most - 1)};
    case Op::less: return of_condition(a.most < b.least, a.least < b.most);
    case Op::equal:
      return of_condition(a.is_exact() && b.is_exact() && a.least == b.least,
                          a.least <= b.most && b.least <= a.most);
    case Op::both: return of_condition(a.least == 1 && b.least == 1, a.most > 0 && b.most > 0);
    case Op::either: return of_condition(a.least == 1 || b.least == 1, a.most > 0 || b.most > 0);
    default: return {};
  }
}

}  // namespace

Bounds bounds_of(const Instruction& instruction, std::span<const Bounds> known, int group_threads) {
  if (instruction.type != Type::i32 && instruction.type != Type::boolean) return {};
  const auto operand = [&](std::size_t i) {
    return instruction.operands[i] >= 0 ? known[instruction.operands[i]] : Bounds();
  };
  const Bounds bounds = unwrapped(instruction, operand(0), operand(1), operand(2), group_threads);
  return bounds.least >= Bounds().least && bounds.most <= Bounds().most ? bounds : Bounds();
}

}  // namespace twiddle::gpu
