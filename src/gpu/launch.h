// From a caller's views to launches: bringing host arrays over, and cutting batches to fit.
#pragma once

#include "gpu/runtime.h"

namespace twiddle::gpu {

/// Calls `work(in, out)` with both views on `device`. One that is on the host is stood in for by
/// a dense temporary, and in that case the result is on the host when this returns.
void on_device(Device device, const UntypedView& in, const UntypedView& out, Stream stream,
               FunctionRef<void(const UntypedView&, const UntypedView&)> work);

/// Keeps an item's number within 32 bits.
inline constexpr Index kMostItems = Index{1} << 30;

/// One side of a launch: items that lie `item_stride` elements apart.
struct Items {
  Binding memory;
  Index item_stride;
};

/// Covers a batch with as few launches as its strides and `limits` allow. The first `batch_axes`
/// axes of both views count the items. Calls `launch(count, in, out)` with up to `most_items`.
void for_each_launch(const UntypedView& in, const UntypedView& out, int batch_axes,
                     const Limits& limits, Index most_items,
                     FunctionRef<void(Index, const Items&, const Items&)> launch);

/// A plan's constants, on the device.
template <class T>
Buffer upload_table(const std::vector<T>& values, Device device) {
  return to_device(View<const T>(values), device).buffer();
}

}  // namespace twiddle::gpu
