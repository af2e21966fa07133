// A GPU kernel as plain data: a short, typed instruction list that names no language.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "twiddle/shape.h"

namespace twiddle::gpu {

/// `pair` is two floats that move together. Statements have type `none`.
enum class Type { none, boolean, i32, f32, pair };

/// a, b and c are the operands, in order.
enum class Op {
  // Leaves, which are written in place wherever they are used.
  constant,      ///< `literal`
  scalar,        ///< The launch's scalar number `target`
  thread_index,  ///< Within the group
  group_index,

  // Expressions.
  add,
  subtract,
  multiply,
  divide,     ///< Of integers that are not negative
  remainder,  ///< Likewise
  negate,
  min,  ///< Of integers
  max,  ///< Of integers
  fma,  ///< a b + c
  log2,
  less,
  equal,
  both,
  select,     ///< b if a, and otherwise c
  is_finite,  ///< By its bits, since a shader compiler may assume that it is
  to_nan,     ///< A NaN made from the bits of a
  load,       ///< Element a of array `target`
  load_pair,  ///< Elements a and a + 1, at an address that is a multiple of 8
  first,
  second,
  read,  ///< The present value of variable a

  // Statements.
  variable,    ///< Declares one that starts as a
  assign,      ///< b to variable a
  store,       ///< b to element a of array `target`
  store_pair,  ///< b and c to elements a and a + 1, aligned as for `load_pair`
  barrier,     ///< Waits for the group, whose writes to shared memory are then visible
  begin_if,
  begin_else,
  begin_for,  ///< Counts from a up to b in steps of c; its value is the counter
  end,
};

constexpr bool is_leaf(Op op) { return op < Op::add; }
constexpr bool is_statement(Op op) { return op >= Op::variable; }

/// Its value is named by its place in the list.
struct Instruction {
  Op op;
  Type type = Type::none;
  std::array<int, 3> operands = {-1, -1, -1};
  int target = -1;
  double literal = 0;
};

/// An input may be the same memory as an output. A table is never written.
enum class Space { input, output, table, shared };

struct ArrayInfo {
  std::string name;
  Space space;
  Type element;
  Index shared_elements = 0;
  bool is_used = false;
};

struct Kernel {
  std::string name;
  int group_threads = 0;
  /// What the compiler may give each thread: few enough that several groups fit at once.
  int most_registers = 128;
  /// A launch binds all but the shared ones, in this order.
  std::vector<ArrayInfo> arrays;
  /// The names of the 32-bit integers that a launch passes.
  std::vector<std::string> scalars;
  std::vector<Instruction> instructions;
};

/// What a kernel and its launches must fit in.
struct Limits {
  Index shared_bytes;
  int group_threads;
  /// The span of one array in one launch. It also keeps every index within 32 bits.
  Index binding_bytes;
};

/// What every CUDA device allows without opting in, and the least that any WebGPU adapter does.
inline constexpr Limits kCudaLimits{48 << 10, 1024, Index{4} << 30};
inline constexpr Limits kLeastWebGpuLimits{16 << 10, 256, (128 << 20) - 256};

}  // namespace twiddle::gpu
