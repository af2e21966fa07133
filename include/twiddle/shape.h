#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace twiddle {

/// Sizes, counts, offsets and strides.
using Index = std::int64_t;

/// One integer per axis, held inline so that views never allocate.
class Shape {
 public:
  static constexpr int kMaxRank = 16;

  Shape() = default;
  Shape(std::initializer_list<Index> extents) : Shape(std::span(extents.begin(), extents.end())) {}
  explicit Shape(std::span<const Index> extents) {
    for (const Index extent : extents) push_back(extent);
  }

  // Written out so that a view is copied by vector moves, and not by a slow string instruction.
  Shape(const Shape& other) : values_(other.values_), rank_(other.rank_) {}
  Shape& operator=(const Shape&) = default;

  int rank() const { return rank_; }
  Index operator[](int axis) const { return values_[axis]; }
  Index& operator[](int axis) { return values_[axis]; }
  Index back() const { return values_[rank_ - 1]; }
  const Index* begin() const { return values_.data(); }
  const Index* end() const { return values_.data() + rank_; }

  /// Appends an axis. Throws past `kMaxRank`.
  void push_back(Index extent);

  /// The first `count` axes.
  Shape leading(int count) const { return Shape(std::span(begin(), begin() + count)); }

  /// The product of the extents. Throws if one is negative or the product overflows.
  Index elements() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    bool same = a.rank_ == b.rank_;
    for (int axis = 0; same && axis < a.rank_; ++axis) same = a[axis] == b[axis];
    return same;
  }

 private:
  std::array<Index, kMaxRank> values_{};
  int rank_ = 0;
};

/// The step along each axis, in elements. Steps may be negative or zero.
using Strides = Shape;

/// The strides of a dense array whose last axis is contiguous.
Strides dense_strides(const Shape& shape);

/// As Python prints a tuple: "(80, 1100)".
std::string to_string(const Shape& shape);

}  // namespace twiddle
