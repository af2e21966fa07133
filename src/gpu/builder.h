// Write a kernel as ordinary C++ over symbolic values, and `record` turns it into a `Kernel`.
//
//   Kernel twice = record("twice", 256, [] {
//     const Floats x = input("x"), y = output("y");
//     const Int count = scalar("count"), i = group_index() * 256 + thread_index();
//     when(i < count, [&] { y.store(i, x.load(i) * 2); });
//   });
//
// C++ loops and branches run while recording, so they unroll. `when` and `repeat` run on the GPU.
// A value made inside either cannot be used after it; carry results out in a `Variable`.
#pragma once

#include <concepts>

#include "core/function_ref.h"
#include "gpu/kernel.h"

namespace twiddle::gpu {

/// Runs `body`, and returns what it did, less any expression that was repeated or went unused.
Kernel record(std::string name, int group_threads, FunctionRef<void()> body,
              bool is_double = false);

namespace detail {

/// Appends to the kernel that this thread is recording, and returns the instruction's place.
int emit(const Instruction& instruction);
int add_array(ArrayInfo array);

}  // namespace detail

template <Type kType>
struct Value {
  int id = -1;

  Value() = default;
  template <class Number>
    requires std::integral<Number> || (std::floating_point<Number> && kType == Type::real)
  Value(Number number)
      : id(detail::emit(
            {.op = Op::constant, .type = kType, .literal = static_cast<double>(number)})) {}

  static Value constant(double number) { return number; }

  static Value of(Op op, std::array<int, 3> operands = {-1, -1, -1}, int target = -1) {
    Value value;
    value.id = detail::emit({.op = op, .type = kType, .operands = operands, .target = target});
    return value;
  }

  friend Value operator+(Value a, Value b) { return of(Op::add, {a.id, b.id, -1}); }
  friend Value operator-(Value a, Value b) { return of(Op::subtract, {a.id, b.id, -1}); }
  friend Value operator*(Value a, Value b) { return of(Op::multiply, {a.id, b.id, -1}); }
  friend Value operator-(Value a) { return of(Op::negate, {a.id, -1, -1}); }
  friend Value<Type::boolean> operator<(Value a, Value b) {
    return Value<Type::boolean>::of(Op::less, {a.id, b.id, -1});
  }
};

using Bool = Value<Type::boolean>;
using Int = Value<Type::i32>;
using Float = Value<Type::real>;

inline Int operator/(Int a, Int b) { return Int::of(Op::divide, {a.id, b.id, -1}); }
inline Int operator%(Int a, Int b) { return Int::of(Op::remainder, {a.id, b.id, -1}); }
inline Int min(Int a, Int b) { return Int::of(Op::min, {a.id, b.id, -1}); }
inline Int max(Int a, Int b) { return Int::of(Op::max, {a.id, b.id, -1}); }
inline Int operator&(Int a, Int b) { return Int::of(Op::bit_and, {a.id, b.id, -1}); }
inline Int operator^(Int a, Int b) { return Int::of(Op::bit_xor, {a.id, b.id, -1}); }
inline Bool equal(Int a, Int b) { return Bool::of(Op::equal, {a.id, b.id, -1}); }
inline Bool both(Bool a, Bool b) { return Bool::of(Op::both, {a.id, b.id, -1}); }
inline Bool either(Bool a, Bool b) { return Bool::of(Op::either, {a.id, b.id, -1}); }

inline Float operator/(Float a, Float b) { return Float::of(Op::quotient, {a.id, b.id, -1}); }
inline Float mul_add(Float a, Float b, Float c) { return Float::of(Op::fma, {a.id, b.id, c.id}); }
inline Float neg_mul_add(Float a, Float b, Float c) { return mul_add(-a, b, c); }
inline Float mul_sub(Float a, Float b, Float c) { return mul_add(a, b, -c); }
inline Float neg_mul_sub(Float a, Float b, Float c) { return mul_add(-a, b, -c); }
inline Float to_real(Int a) { return Float::of(Op::to_real, {a.id, -1, -1}); }
inline Float sqrt(Float a) { return Float::of(Op::sqrt, {a.id, -1, -1}); }
inline Float exp(Float a) { return Float::of(Op::exp, {a.id, -1, -1}); }
inline Int bits_of(Float a) { return Int::of(Op::bits_of, {a.id, -1, -1}); }
inline Float log2(Float a) { return Float::of(Op::log2, {a.id, -1, -1}); }
inline Bool is_finite(Float a) { return Bool::of(Op::is_finite, {a.id, -1, -1}); }
inline Float to_nan(Float a) { return Float::of(Op::to_nan, {a.id, -1, -1}); }

template <Type kType>
Value<kType> select(Bool condition, Value<kType> if_true,
                    std::type_identity_t<Value<kType>> if_false) {
  return Value<kType>::of(Op::select, {condition.id, if_true.id, if_false.id});
}

/// The greater of two finite values.
inline Float larger(Float a, Float b) { return select(a < b, b, a); }

inline Int thread_index() { return Int::of(Op::thread_index); }
inline Int group_index() { return Int::of(Op::group_index); }
/// Of the kernel that is being recorded.
int group_threads();

/// These declare a scalar of the launch. A flag is passed as 0 or 1.
Int scalar(std::string name);
Float real_scalar(std::string name);
inline Bool flag(std::string name) { return equal(scalar(std::move(name)), 1); }

/// A register that can be assigned under `when` and `repeat`.
template <Type kType>
class Variable {
 public:
  explicit Variable(Value<kType> initial)
      : id_(Value<kType>::of(Op::variable, {initial.id, -1, -1}).id) {}

  Value<kType> get() const { return Value<kType>::of(Op::read, {id_, -1, -1}); }
  void set(Value<kType> value) const {
    detail::emit({.op = Op::assign, .operands = {id_, value.id, -1}});
  }

 private:
  int id_;
};

/// Global or shared memory.
template <Type kType>
class Memory {
 public:
  Memory(std::string name, Space space, Index shared_elements = 0)
      : id_(detail::add_array({std::move(name), space, kType, shared_elements})) {}

  Value<kType> load(Int index) const { return Value<kType>::of(Op::load, {index.id, -1, -1}, id_); }
  void store(Int index, Value<kType> value) const {
    detail::emit({.op = Op::store, .operands = {index.id, value.id, -1}, .target = id_});
  }

  /// One access, which must be aligned.
  std::array<Float, 2> load_pair(Int index) const {
    const int pair = Value<Type::pair>::of(Op::load_pair, {index.id, -1, -1}, id_).id;
    return {Float::of(Op::first, {pair, -1, -1}), Float::of(Op::second, {pair, -1, -1})};
  }
  void store_pair(Int index, Float first, Float second) const {
    detail::emit(
        {.op = Op::store_pair, .operands = {index.id, first.id, second.id}, .target = id_});
  }

 private:
  int id_;
};

/// An input or an output of 16 bits to an element, which travel in an `Int`.
template <>
class Memory<Type::u16> {
 public:
  Memory(std::string name, Space space)
      : id_(detail::add_array({std::move(name), space, Type::u16})) {}

  Int load(Int index) const { return Int::of(Op::load_short, {index.id, -1, -1}, id_); }
  void store(Int index, Int bits) const {
    detail::emit({.op = Op::store_short, .operands = {index.id, bits.id, -1}, .target = id_});
  }

 private:
  int id_;
};

using Shorts = Memory<Type::u16>;
using Floats = Memory<Type::real>;
using Ints = Memory<Type::i32>;

inline Floats input(std::string name) { return {std::move(name), Space::input}; }
inline Floats output(std::string name) { return {std::move(name), Space::output}; }
inline Floats table(std::string name) { return {std::move(name), Space::table}; }
inline Floats shared(std::string name, Index count) {
  return {std::move(name), Space::shared, count};
}

/// Every thread of the group must reach it.
inline void barrier() { detail::emit({.op = Op::barrier}); }

void when(Bool condition, FunctionRef<void()> then);
void when(Bool condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);

/// Records `loads`, but each load from an input only prefetches, and gives zero.
void prefetch(FunctionRef<void()> loads);

/// Calls `body(i)` for i = begin, begin + step, and so on, while i < end.
void repeat(Int begin, Int end, Int step, FunctionRef<void(Int)> body);

}  // namespace twiddle::gpu
