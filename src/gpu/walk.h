// A kernel's side of a `Box`: from an item's number to its place in each operand.
#pragma once

#include <fmt/format.h>

#include "gpu/box.h"
#include "gpu/builder.h"

namespace twiddle::gpu {

template <int kRank, int kOperands>
class Walk {
 public:
  static constexpr int rank() { return kRank; }

  /// Declares the scalars that `describe` passes.
  explicit Walk(std::string_view prefix = "") {
    for (int back = 0; back < kRank; ++back) {
      extents_[back] = scalar(fmt::format("{}{}", prefix, kExtents.at(back)));
      for (int i = 0; i < kOperands; ++i)
        strides_[back][i] = scalar(fmt::format("{}{}", prefix, kStrides.at(i).at(back)));
    }
  }

  /// The walk's operands are those of `axes` from `first_operand` on.
  static void describe(Arguments& arguments, std::span<const Box::Axis> axes, int first_operand = 0,
                       std::string_view prefix = "") {
    for (std::size_t back = 0; back < kRank; ++back) {
      const Box::Axis axis = back < axes.size() ? axes[axes.size() - 1 - back] : Box::Axis();
      arguments.add({{Name(prefix, kExtents.at(back)), axis.extent}});
      for (int i = 0; i < kOperands; ++i)
        arguments.add({{Name(prefix, kStrides.at(i).at(back)), axis.strides[first_operand + i]}});
    }
  }

  /// In the operand's elements.
  Int offset(int operand, Int item) const {
    Int sum = 0;
    for (int back = 0; back + 1 < kRank; ++back) {
      sum = sum + item % extents_[back] * strides_[back][operand];
      item = item / extents_[back];
    }
    return sum + item * strides_[kRank - 1][operand];
  }

 private:
  using Names = std::array<std::string_view, 3>;
  static constexpr Names kExtents = {"extent_0", "extent_1", "extent_2"};
  static constexpr std::array kStrides = {
      Names{"first_stride_0", "first_stride_1", "first_stride_2"},
      Names{"second_stride_0", "second_stride_1", "second_stride_2"}};

  // Innermost first.
  std::array<Int, kRank> extents_;
  std::array<std::array<Int, kOperands>, kRank> strides_;
};

}  // namespace twiddle::gpu
