// Bringing a call's host arrays, and a plan's tables, over to a GPU.
#pragma once

#include "gpu/runtime.h"
#include "twiddle/run.h"

namespace twiddle::gpu {

/// One call's memory. A view that is on the device is used as it is, with no wait. One on the host
/// is stood in for by a dense temporary.
class Staging {
 public:
  Staging(Device device, const RunOptions& options);

  UntypedView input(const UntypedView& view);
  UntypedView output(const UntypedView& view);
  /// For one that is read and then written.
  UntypedView updated(const UntypedView& view);

  /// The caller's workspace if there is one, and otherwise a temporary.
  std::byte* scratch(Index bytes);
  std::byte* temporary(Index bytes);

  /// Copies the outputs that belong on the host back to it.
  void finish();

 private:
  UntypedView stand_in(const UntypedView& view);

  Device device_;
  Runtime& runtime_;
  RunOptions options_;
  std::vector<std::shared_ptr<std::byte>> temporaries_;
  std::vector<std::pair<UntypedView, UntypedView>> copies_back_;
};

template <class T>
Buffer upload_table(const std::vector<T>& values, Device device) {
  return to_device(View<const T>(values), device).buffer();
}

/// Rounds them to the kernel's precision.
Buffer upload_reals(const std::vector<double>& values, Device device, bool is_double = false);

/// Refuses double precision on a device that lacks it.
void require_precision(bool is_double, Device device);

}  // namespace twiddle::gpu
