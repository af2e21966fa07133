#pragma once

#include <bit>

#include "core/forks.h"
#include "gpu/cuda/driver.h"

namespace twiddle::gpu::cuda {

inline Address address_of(const std::byte* pointer) { return std::bit_cast<Address>(pointer); }

/// Calls the driver with a context current, and then gives the thread its own back.
struct Context {
  const Driver* driver;
  Handle handle = nullptr;

  template <class... Parameters>
  Status attempt(Status (*function)(Parameters...),
                 std::type_identity_t<Parameters>... arguments) const {
    if (is_forked()) return kNotInitialized;
    if (const Status status = driver->cuCtxPushCurrent_v2(handle); status != kSuccess)
      return status;
    const Status status = function(arguments...);
    Handle popped = nullptr;
    driver->cuCtxPopCurrent_v2(&popped);
    return status;
  }

  template <class... Parameters>
  void call(std::string_view action, Status (*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments) const {
    require_not_forked();
    driver->check(attempt(function, arguments...), action);
  }
};

}  // namespace twiddle::gpu::cuda
