#pragma once

#include <string_view>

#include "core/library.h"
#include "gpu/cuda/api.h"

namespace twiddle::gpu::cuda {

struct Driver {
  /// Loads and initialises the driver on first use. Throws if it cannot.
  static const Driver& get();

  /// Throws unless `status` is success. `action` completes "CUDA cannot ...".
  void check(Status status, std::string_view action) const;

  int device_count() const;
  /// The handle of device `index`.
  int device_at(int index) const;
  int attribute(int device, int which) const;
  /// Such as 90, for sm_90.
  int architecture(int device) const;

  /// The newest CUDA that the driver runs, such as 13.
  int major_version() const;

  Library library;
  TWIDDLE_CUDA_DRIVER_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
};

}  // namespace twiddle::gpu::cuda
