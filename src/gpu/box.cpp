#include "gpu/box.h"

#include <cstdlib>

#include "core/check.h"
#include "core/integer.h"

namespace twiddle::gpu {
namespace {

void require_aligned(const UntypedView& view) {
  if (reinterpret_cast<std::uintptr_t>(view.data) % view.element_bytes == 0) return;
  reject("an array on {} is unaligned; expected an address that is a multiple of {}",
         to_string(view.device), view.element_bytes);
}

}  // namespace

Box::Box(std::initializer_list<UntypedView> views, AxisSet item_axes)
    : device_(views.begin()->device) {
  for (const UntypedView& view : views) {
    require_aligned(view);
    Shape item = view.layout.shape();
    for (int axis = 0; axis < item.rank(); ++axis) item[axis] = item_axes[axis] ? item[axis] : 1;
    operands_.at(operand_count_++) = {view.data, view.element_bytes,
                                      offset_range({item, view.layout.strides()})};
  }
  const Shape& shape = views.begin()->layout.shape();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (item_axes[axis] || shape[axis] == 1) continue;
    Axis inner{.extent = shape[axis]};
    for (int i = 0; const UntypedView& view : views)
      inner.strides[i++] = view.layout.strides()[axis];
    add_axis(inner);
  }
}

void Box::add_axis(const Axis& inner) {
  const Axis outer = innermost();
  const auto steps_into = [&](Index wide, Index narrow) { return wide == narrow * inner.extent; };
  if (rank_ > 0 && std::ranges::equal(outer.strides, inner.strides, steps_into)) {
    axes_[rank_ - 1] = {outer.extent * inner.extent, inner.strides};
  } else {
    axes_[rank_++] = inner;
  }
}

Index Box::items() const {
  Index count = 1;
  for (const Axis& axis : axes()) count *= axis.extent;
  return count;
}

Binding Box::memory(int operand) const {
  auto [origin, element_bytes, range] = operands_[operand];
  for (const Axis& axis : axes()) {
    const Index reach = (axis.extent - 1) * axis.strides[operand];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return {origin, range.begin * element_bytes, range.end * element_bytes};
}

void Box::for_each_launch(int rank, const Limits& limits, Index most_items,
                          FunctionRef<void(const Box&)> launch) const {
  if (items() == 0) return;
  const std::optional<Cut> cut = choose_cut(rank, limits, most_items);
  if (!cut) return launch(*this);
  const Index extent = axes_[cut->axis].extent;
  for (Index first = 0; first < extent; first += cut->step) {
    part(cut->axis, first, std::min(cut->step, extent - first))
        .for_each_launch(rank, limits, most_items, launch);
  }
}

std::optional<Box::Cut> Box::choose_cut(int rank, const Limits& limits, Index most_items) const {
  const std::span<const Axis> all = axes();
  const auto cut = [&](auto axis, Index step) {
    return Cut{static_cast<std::size_t>(axis - all.begin()), std::max<Index>(step, 1)};
  };
  if (std::ssize(all) > rank) return cut(std::ranges::min_element(all, {}, &Axis::extent), 1);
  if (items() > most_items) return cut(all.begin(), most_items / (items() / all[0].extent));

  for (int i = 0; i < operand_count_; ++i) {
    const Index excess = memory(i).end - memory(i).begin - limits.binding_bytes;
    if (excess <= 0) continue;
    const auto reach = [&](const Axis& axis) {
      return (axis.extent - 1) * std::abs(axis.strides[i]);
    };
    const auto widest = std::ranges::max_element(all, {}, reach);
    if (widest == all.end() || reach(*widest) == 0) {
      reject("one item of the batch spans {} bytes; expected at most {} on {}",
             excess + limits.binding_bytes, limits.binding_bytes, to_string(device_));
    }
    const Index step_bytes = std::abs(widest->strides[i]) * operands_[i].element_bytes;
    return cut(widest, widest->extent - ceil_div(excess, step_bytes));
  }
  return std::nullopt;
}

Box Box::part(std::size_t axis, Index first, Index count) const {
  Box box = *this;
  for (int i = 0; i < operand_count_; ++i)
    box.operands_[i].origin += first * axes_[axis].strides[i] * operands_[i].element_bytes;
  box.axes_[axis].extent = count;
  if (count == 1) std::shift_left(box.axes_.begin() + axis, box.axes_.begin() + box.rank_--, 1);
  return box;
}

Binding memory_of(const UntypedView& view) {
  require_aligned(view);
  const auto [begin, end] = offset_range(view.layout);
  return {view.data, begin * view.element_bytes, end * view.element_bytes};
}

Binding whole(std::string_view name, const UntypedView& view, const Limits& limits) {
  const Binding memory = memory_of(view);
  if (memory.end - memory.begin <= limits.binding_bytes) return memory;
  reject("{} spans {} bytes; expected at most {} on {}", name, memory.end - memory.begin,
         limits.binding_bytes, to_string(view.device));
}

}  // namespace twiddle::gpu
