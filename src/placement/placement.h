// Choosing the device that a plan runs on.
#pragma once

#include <string>

#include "core/function_ref.h"
#include "twiddle/device.h"

namespace twiddle {

struct Placement {
  Device device;
  std::string reason;
};

/// Calls `build` with each preferred device in turn until one succeeds, and says why that one was
/// chosen. A device is passed over if `build` throws `Error`; the last one's error is thrown on.
Placement place(const DevicePreference& preference, FunctionRef<void(Device)> build);

/// Refuses an array that is neither on the host nor on the plan's device.
void require_reachable(std::string_view name, Device array, Device plan);

}  // namespace twiddle
