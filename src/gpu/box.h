// A strided batch, cut into launches that a device's bindings and 32-bit indices can reach.
#pragma once

#include <bitset>
#include <optional>

#include "core/function_ref.h"
#include "core/layout.h"
#include "gpu/arguments.h"
#include "gpu/kernel.h"

namespace twiddle::gpu {

/// Keeps an item's number within 32 bits.
inline constexpr Index kMostItems = Index{1} << 30;

using AxisSet = std::bitset<Shape::kMaxRank>;
inline AxisSet one_axis(int axis) { return AxisSet().set(axis); }
inline AxisSet axes_from(int first) { return AxisSet().set() << first; }

/// The items of up to three arrays, its operands, which a kernel goes through together.
class Box {
 public:
  static constexpr int kMostOperands = 3;

  struct Axis {
    Index extent = 1;
    std::array<Index, kMostOperands> strides{};  ///< In each operand's elements.
  };

  /// An item has `item_axes`. The others, which every view shares, count the items. Those that
  /// step evenly into each other in every view are merged, so a dense batch has one.
  Box(std::initializer_list<UntypedView> views, AxisSet item_axes);

  /// Covers the items with few boxes, which each have at most `rank` axes and `most_items`, and
  /// whose operands each fit a binding. Throws if a single item does not.
  void for_each_launch(int rank, const Limits& limits, Index most_items,
                       FunctionRef<void(const Box&)> launch) const;

  Index items() const;
  /// Outermost first.
  std::span<const Axis> axes() const { return {axes_.data(), rank_}; }
  Axis innermost() const { return rank_ > 0 ? axes_[rank_ - 1] : Axis(); }
  Binding memory(int operand) const;

 private:
  struct Operand {
    const std::byte* origin;
    Index element_bytes;
    Range item;
  };
  /// Into parts that are `step` long on one axis.
  struct Cut {
    std::size_t axis;
    Index step;
  };

  void add_axis(const Axis& inner);
  std::optional<Cut> choose_cut(int rank, const Limits& limits, Index most_items) const;
  Box part(std::size_t axis, Index first, Index count) const;

  Device device_;
  std::array<Operand, kMostOperands> operands_{};
  int operand_count_ = 0;
  std::array<Axis, Shape::kMaxRank> axes_;
  std::size_t rank_ = 0;
};

/// All of a view's memory.
Binding memory_of(const UntypedView& view);

/// The same, for a kernel that may read anywhere in it. Throws unless it fits one binding.
Binding whole(std::string_view name, const UntypedView& view, const Limits& limits);

}  // namespace twiddle::gpu
