// A GPU kernel as plain data: a short, typed instruction list that names no language.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "twiddle/shape.h"

namespace twiddle::gpu {

/// `real` has the kernel's precision, and `pair` is two of them that move together. Only an array
/// is of `u16`, and only a handwritten kernel's scalar of `i64`. Statements have type `none`.
enum class Type { none, boolean, u16, i32, i64, real, pair };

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
  quotient,   ///< Of reals
  negate,
  min,  ///< Of integers
  max,  ///< Of integers
  bit_and,
  bit_xor,
  fma,  ///< a b + c
  sqrt,
  less,
  equal,
  both,
  either,
  select,     ///< b if a, and otherwise c
  is_finite,  ///< By its bits, since a shader compiler may assume that it is
  to_real,
  first,
  second,

  // Expressions in single precision alone.
  exp,
  log2,
  to_nan,  ///< A NaN made from the bits of a
  bits_of,
  widen_f16,  ///< From 16 bits in an integer
  widen_bf16,
  narrow_f16,
  narrow_bf16,

  // Expressions whose value may change.
  load,        ///< Element a of array `target`
  load_pair,   ///< Elements a and a + 1, at an address that is a multiple of their size
  load_short,  ///< From an input of `u16`
  read,        ///< The present value of variable a

  // Statements.
  variable,    ///< Declares one that starts as a
  assign,      ///< b to variable a
  store,       ///< b to element a of array `target`
  store_pair,  ///< b and c to elements a and a + 1, aligned as for `load_pair`
  store_short,
  prefetch,  ///< Starts to bring element a of array `target` into the L2 cache
  barrier,   ///< Waits for the group, whose writes to shared memory are then visible
  begin_if,
  begin_else,
  begin_for,  ///< Counts from a up to b in steps of c; its value is the counter
  end,
};

constexpr bool is_leaf(Op op) { return op < Op::add; }
constexpr bool is_pure(Op op) { return op < Op::load; }
constexpr bool is_statement(Op op) { return op >= Op::variable; }

/// Its value is named by its place in the list.
struct Instruction {
  Op op;
  Type type = Type::none;
  std::array<int, 3> operands = {-1, -1, -1};
  int target = -1;
  double literal = 0;

  friend auto operator<=>(const Instruction&, const Instruction&) = default;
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

struct ScalarInfo {
  std::string name;
  Type type;
};

constexpr Index real_bytes(bool is_double) { return is_double ? 8 : 4; }

struct Kernel {
  /// What one shared array takes. Each starts on 16 bytes.
  Index bytes_of(const ArrayInfo& array) const {
    if (array.space != Space::shared || !array.is_used) return 0;
    return (array.shared_elements * real_bytes(is_double && array.element == Type::real) + 15) &
           ~15;
  }
  Index shared_bytes() const {
    Index bytes = 0;
    for (const ArrayInfo& array : arrays) bytes += bytes_of(array);
    return bytes;
  }

  std::string name;
  int group_threads = 0;
  bool is_double = false;
  /// What the compiler may give each thread: few enough that several groups fit at once.
  int most_registers = 128;
  /// A launch binds all but the shared ones, by name.
  std::vector<ArrayInfo> arrays;
  std::vector<ScalarInfo> scalars;
  std::vector<Instruction> instructions;
  /// In place of instructions: the whole source, for one back end and with these parameters.
  std::string handwritten;
};

/// What a kernel and its launches must fit in.
struct Limits {
  /// Of one group. A multiprocessor has little more for all of its groups.
  Index shared_bytes;
  int group_threads;
  /// The span of one array in one launch. It also keeps every index within 32 bits.
  Index binding_bytes;
  bool has_double = false;
  bool has_tensor_cores = false;
  /// WebGPU tells neither of these two. Its launches are slow, so work is not cut to suit a cache.
  Index multiprocessors = 16;
  Index cache_bytes = 256 << 20;
  /// Of all of a thread's loops together. Mesa's software driver silently ends them after 65,535.
  Index loop_rounds = Index{1} << 40;
};

/// An H100's, and the least that any WebGPU adapter has.
inline constexpr Limits kH100Limits{.shared_bytes = 227 << 10,
                                    .group_threads = 1024,
                                    .binding_bytes = Index{4} << 30,
                                    .has_double = true,
                                    .has_tensor_cores = true,
                                    .multiprocessors = 132,
                                    .cache_bytes = 50 << 20};
inline constexpr Limits kLeastWebGpuLimits{16 << 10, 256, (128 << 20) - 256};

}  // namespace twiddle::gpu
