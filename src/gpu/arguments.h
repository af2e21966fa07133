// What a launch passes to a kernel.
#pragma once

#include <array>
#include <concepts>
#include <initializer_list>
#include <span>

#include "twiddle/array.h"

namespace twiddle::gpu {

/// The memory that a launch may touch through one array: bytes [begin, end) from `origin`, which
/// is the kernel's element 0. By default there is none.
struct Binding {
  const std::byte* origin = nullptr;
  Index begin = 0;
  Index end = 0;

  Binding() = default;
  Binding(const std::byte* origin, Index begin, Index end)
      : origin(origin), begin(begin), end(end) {}
  Binding(const Buffer& whole) : Binding(whole.data(), 0, whole.bytes()) {}
};

/// A launch gives it the type that the kernel declared.
struct Scalar {
  Index integer = 0;
  double real = 0;

  Scalar() = default;
  Scalar(std::integral auto value) : integer(value), real(static_cast<double>(value)) {}
  Scalar(std::floating_point auto value) : real(static_cast<double>(value)) {}
};

/// Both lists are in the order that the kernel declared them. Each part of a kernel adds its own.
class Arguments {
 public:
  static constexpr std::size_t kMostArrays = 12;
  static constexpr std::size_t kMostScalars = 48;

  Arguments() = default;
  Arguments(std::initializer_list<Binding> arrays, std::initializer_list<Scalar> scalars) {
    add(arrays, scalars);
  }

  Arguments& add(std::initializer_list<Binding> arrays, std::initializer_list<Scalar> scalars) {
    for (const Binding& array : arrays) arrays_.at(array_count_++) = array;
    for (const Scalar& scalar : scalars) scalars_.at(scalar_count_++) = scalar;
    return *this;
  }

  std::span<const Binding> arrays() const { return {arrays_.data(), array_count_}; }
  std::span<const Scalar> scalars() const { return {scalars_.data(), scalar_count_}; }

 private:
  std::array<Binding, kMostArrays> arrays_;
  std::array<Scalar, kMostScalars> scalars_;
  std::size_t array_count_ = 0;
  std::size_t scalar_count_ = 0;
};

}  // namespace twiddle::gpu
