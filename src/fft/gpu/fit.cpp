#include "fft/gpu/fit.h"

#include "core/layout.h"
#include "gpu/copy.h"
#include "twiddle/array.h"

namespace twiddle::fft {

void fit_on_device(const UntypedView& from, const UntypedView& to, Index real_bytes,
                   bool conjugates, Stream stream) {
  require_output_layout("out", to.layout, to.layout.shape());
  const bool is_widened = from.element_bytes < to.element_bytes;
  if (!is_same_view(from, to)) {
    Shape common = to.layout.shape();
    for (int axis = 0; axis < common.rank(); ++axis)
      common[axis] = std::min(common[axis], from.layout.shape()[axis]);
    if (is_widened || common != to.layout.shape()) gpu::clear_on_device(to, stream);
    const auto cut = [&](const UntypedView& view) {
      return UntypedView(view.data, {common, view.layout.strides()}, view.element_bytes,
                         view.device);
    };
    gpu::copy_on_device(cut(from), gpu::part_of_elements(cut(to), from.element_bytes, 0), stream);
  }
  if (conjugates && from.element_bytes > real_bytes)
    gpu::negate_on_device(gpu::part_of_elements(to, real_bytes, 1), stream);
}

void roll_on_device(const UntypedView& from, const UntypedView& to, std::span<const Index> shifts,
                    Stream stream) {
  if (shifts.empty() || to.layout.size() == 0) return copy_untyped(from, to, stream);
  const int axis = static_cast<int>(shifts.size()) - 1;
  const Index extent = to.layout.shape()[axis];
  const Index shift = (shifts.back() % extent + extent) % extent;
  roll_on_device(slice(from, axis, {0, extent - shift}), slice(to, axis, {shift, extent}),
                 shifts.first(axis), stream);
  roll_on_device(slice(from, axis, {extent - shift, extent}), slice(to, axis, {0, shift}),
                 shifts.first(axis), stream);
}

}  // namespace twiddle::fft
