#include "gpu/builder.h"

#include <map>
#include <optional>
#include <utility>

#include "gpu/bounds.h"

namespace twiddle::gpu {
namespace {

thread_local Kernel* recording = nullptr;
/// Of each instruction.
thread_local std::vector<Bounds> bounds;
thread_local bool is_prefetching = false;
/// The pure values of each block that is open, with the innermost last.
thread_local std::vector<std::map<Instruction, int, std::less<>>> scopes;

std::optional<double> constant_at(int id) {
  if (id < 0 || recording->instructions[id].op != Op::constant) return std::nullopt;
  return recording->instructions[id].literal;
}

/// The place of a value that equals `instruction`, where that is plain to see. Index arithmetic
/// is full of such cases once a schedule's numbers are filled in.
std::optional<int> simplify(const Instruction& instruction) {
  const auto [a, b, c] = instruction.operands;
  const std::optional<double> left = constant_at(a);
  const std::optional<double> right = constant_at(b);
  const auto constant = [&](double value) {
    return detail::emit({.op = Op::constant, .type = instruction.type, .literal = value});
  };
  if (instruction.op == Op::negate && left) return constant(0 - *left);
  if (instruction.op == Op::multiply && right == 1) return a;
  if (instruction.op == Op::select && (b == c || bounds[a].is_exact()))
    return bounds[a].least == 1 ? b : c;
  if ((instruction.op == Op::first || instruction.op == Op::second) && left) return constant(*left);
  if (!is_pure(instruction.op) || is_leaf(instruction.op)) return std::nullopt;

  const Bounds own = bounds_of(instruction, bounds, recording->group_threads);
  // A condition that is settled compares two constants, which a compiler then folds.
  if (own.is_exact() && instruction.type == Type::boolean && !(left && right))
    return equal(Int(own.least), 1).id;
  if (instruction.type != Type::i32) return std::nullopt;
  if (own.is_exact()) return constant(static_cast<double>(own.least));
  const auto operand_if = [](bool holds, int id) {
    return holds ? std::optional(id) : std::nullopt;
  };
  switch (instruction.op) {
    case Op::add: return left == 0 ? b : operand_if(right == 0, a);
    case Op::subtract: return operand_if(right == 0, a);
    case Op::divide: return operand_if(right == 1, a);
    case Op::remainder:
      return operand_if(bounds[a].least >= 0 && bounds[a].most < bounds[b].least, a);
    case Op::min:
      return bounds[a].most <= bounds[b].least ? a
                                               : operand_if(bounds[b].most <= bounds[a].least, b);
    case Op::max:
      return bounds[a].most <= bounds[b].least ? b
                                               : operand_if(bounds[b].most <= bounds[a].least, a);
    default: return std::nullopt;
  }
}

/// Drops the expressions that no statement depends on, and marks the arrays that are still used.
void prune(Kernel& kernel) {
  std::vector<bool> is_live(kernel.instructions.size());
  for (std::size_t id = is_live.size(); id-- > 0;) {
    const Instruction& instruction = kernel.instructions[id];
    if (!is_live[id] && !is_statement(instruction.op)) continue;
    is_live[id] = true;
    for (const int operand : instruction.operands) {
      if (operand >= 0) is_live[operand] = true;
    }
    if (instruction.target >= 0 && !is_leaf(instruction.op))
      kernel.arrays[instruction.target].is_used = true;
  }
  std::vector<Instruction> kept;
  std::vector<int> new_id(is_live.size());
  for (std::size_t id = 0; id < is_live.size(); ++id) {
    if (!is_live[id]) continue;
    new_id[id] = static_cast<int>(kept.size());
    for (int& operand : kept.emplace_back(kernel.instructions[id]).operands) {
      if (operand >= 0) operand = new_id[operand];
    }
  }
  kernel.instructions = std::move(kept);
}

template <Type kType>
Value<kType> add_scalar(std::string name) {
  const auto number = static_cast<int>(recording->scalars.size());
  recording->scalars.push_back({std::move(name), kType});
  return Value<kType>::of(Op::scalar, {-1, -1, -1}, number);
}

}  // namespace

Kernel record(std::string name, int group_threads, FunctionRef<void()> body, bool is_double) {
  Kernel kernel;
  kernel.is_double = is_double;
  kernel.name = std::move(name);
  kernel.group_threads = group_threads;
  recording = &kernel;
  scopes.assign(1, {});
  bounds.clear();
  body();
  recording = nullptr;
  scopes.clear();
  prune(kernel);
  return kernel;
}

int detail::emit(const Instruction& instruction) {
  if (const std::optional<int> same = simplify(instruction)) return *same;
  const Op op = instruction.op;
  if (is_prefetching && (op == Op::load || op == Op::load_pair) &&
      recording->arrays[instruction.target].space == Space::input) {
    emit({.op = Op::prefetch, .operands = instruction.operands, .target = instruction.target});
    return emit({.op = Op::constant, .type = instruction.type});
  }
  const auto id = static_cast<int>(recording->instructions.size());
  if (is_pure(op)) {
    for (const auto& scope : scopes) {
      if (const auto same = scope.find(instruction); same != scope.end()) return same->second;
    }
    scopes.back().emplace(instruction, id);
  }
  if (op == Op::begin_else || op == Op::end) scopes.pop_back();
  if (op == Op::begin_if || op == Op::begin_else || op == Op::begin_for) scopes.emplace_back();
  bounds.push_back(bounds_of(instruction, bounds, recording->group_threads));
  recording->instructions.push_back(instruction);
  return id;
}

int detail::add_array(ArrayInfo array) {
  recording->arrays.push_back(std::move(array));
  return static_cast<int>(recording->arrays.size() - 1);
}

int group_threads() { return recording->group_threads; }

void prefetch(FunctionRef<void()> loads) {
  is_prefetching = true;
  loads();
  is_prefetching = false;
}

Int scalar(std::string name) { return add_scalar<Type::i32>(std::move(name)); }
Float real_scalar(std::string name) { return add_scalar<Type::real>(std::move(name)); }

void when(Bool condition, FunctionRef<void()> then) {
  detail::emit({.op = Op::begin_if, .operands = {condition.id, -1, -1}});
  then();
  detail::emit({.op = Op::end});
}

void when(Bool condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  when(condition, [&] {
    then();
    detail::emit({.op = Op::begin_else});
    otherwise();
  });
}

void repeat(Int begin, Int end, Int step, FunctionRef<void(Int)> body) {
  body(Int::of(Op::begin_for, {begin.id, end.id, step.id}));
  detail::emit({.op = Op::end});
}

}  // namespace twiddle::gpu
