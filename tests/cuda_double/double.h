// What the parts of the double share.
#pragma once

#include <mutex>
#include <stdexcept>

#include "counters.h"
#include "gpu/cuda/api.h"

namespace cuda_double {

using twiddle::gpu::cuda::Address;
using twiddle::gpu::cuda::Handle;
using twiddle::gpu::cuda::Status;

inline constexpr Status kInvalidValue = 1;
inline constexpr Status kInvalidContext = 201;
inline constexpr Status kLaunchFailed = 719;

/// Ends a driver call with this status, and prints the reason.
struct Fault : std::runtime_error {
  Fault(Status status, const std::string& reason) : std::runtime_error(reason), status(status) {}
  Status status;
};

inline CudaDoubleCounters counters{};
/// Held throughout each driver call.
inline std::mutex driver_mutex;

}  // namespace cuda_double

// Each export is declared with the signature that the library calls it by.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CUDA_DOUBLE_EXPORT(name, Result, parameters) \
  [[gnu::visibility("default")]] Result name parameters;
// NOLINTEND(bugprone-macro-parentheses)
namespace cuda_double {
extern "C" {
TWIDDLE_CUDA_DRIVER_FUNCTIONS(CUDA_DOUBLE_EXPORT)
TWIDDLE_NVRTC_FUNCTIONS(CUDA_DOUBLE_EXPORT)
CUDA_DOUBLE_EXPORT(cuda_double_counters, CudaDoubleCounters*, ())
}
}  // namespace cuda_double
