#include "gpu/launch.h"

#include <cstdlib>

#include "core/batch.h"
#include "core/check.h"
#include "core/layout.h"

namespace twiddle::gpu {
namespace {

/// One view's share in the launches.
class Side {
 public:
  Side(const UntypedView& view, int batch_axes, Index item_stride, const Limits& limits)
      : view_(view),
        item_(offset_range(trailing(view.layout, batch_axes))),
        item_stride_(item_stride) {
    const Index item_bytes = (item_.end - item_.begin) * view.element_bytes;
    require(item_bytes <= limits.binding_bytes,
            "one item of the batch spans {} bytes; expected at most {} on {}", item_bytes,
            limits.binding_bytes, to_string(view.device));
    require(reinterpret_cast<std::uintptr_t>(view.data) % view.element_bytes == 0,
            "an array on {} is unaligned; expected an address that is a multiple of {}",
            to_string(view.device), view.element_bytes);
    const Index step_bytes = std::max<Index>(std::abs(item_stride) * view.element_bytes, 1);
    most_items_ = 1 + (limits.binding_bytes - item_bytes) / step_bytes;
  }

  Index most_items() const { return most_items_; }

  Items items(Index offset, Index count) const {
    const Index reach = (count - 1) * item_stride_;
    const Index size = view_.element_bytes;
    return {.memory = {view_.data + offset * size, (item_.begin + std::min<Index>(reach, 0)) * size,
                       (item_.end + std::max<Index>(reach, 0)) * size},
            .item_stride = count > 1 ? item_stride_ : 0};
  }

 private:
  const UntypedView& view_;
  OffsetRange item_;
  Index item_stride_;
  Index most_items_;
};

}  // namespace

void on_device(Device device, const UntypedView& in, const UntypedView& out, Stream stream,
               FunctionRef<void(const UntypedView&, const UntypedView&)> work) {
  require_not_forked();
  const auto stand_in = [&](const UntypedView& view, std::shared_ptr<std::byte>& memory) {
    if (!view.device.is_cpu()) return view;
    const Index bytes = checked_product(view.layout.size(), view.element_bytes);
    memory = runtime_for(device).allocate_temporary(bytes, stream);
    return UntypedView(memory.get(), Layout(view.layout.shape()), view.element_bytes, device);
  };
  std::shared_ptr<std::byte> in_memory;
  std::shared_ptr<std::byte> out_memory;
  const UntypedView device_in = stand_in(in, in_memory);
  const UntypedView device_out = stand_in(out, out_memory);
  if (in_memory) copy_untyped(in, device_in, stream);
  work(device_in, device_out);
  if (out_memory) copy_untyped(device_out, out, stream);
}

void for_each_launch(const UntypedView& in, const UntypedView& out, int batch_axes,
                     const Limits& limits, Index most_items,
                     FunctionRef<void(Index, const Items&, const Items&)> launch) {
  Batch batch;
  for (int axis = 0; axis < batch_axes; ++axis) batch.add_axis(in.layout, out.layout, axis);
  const Batch::Axis run = batch.take_longest_axis();
  const Side from(in, batch_axes, run.in_stride, limits);
  const Side to(out, batch_axes, run.out_stride, limits);
  const Index step = std::min({most_items, from.most_items(), to.most_items()});
  for (Index outer = 0; outer < batch.items(); ++outer) {
    const Batch::Offsets start = batch.offsets(outer);
    for (Index first = 0; first < run.extent; first += step) {
      const Index count = std::min(step, run.extent - first);
      launch(count, from.items(start.in + first * run.in_stride, count),
             to.items(start.out + first * run.out_stride, count));
    }
  }
}

}  // namespace twiddle::gpu
