// What the parts of the fake driver share.
#pragma once

#include <mutex>
#include <stdexcept>
#include <vector>

#include "counters.h"
#include "gpu/cuda/api.h"

namespace fake_cuda {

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

inline FakeCudaCounters counters{};
inline std::vector<FakeCudaLaunch> traced_launches;
/// Held throughout each driver call.
inline std::mutex driver_mutex;

}  // namespace fake_cuda

// Each export is declared with the signature that the library calls it by.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FAKE_CUDA_EXPORT(name, Result, parameters) \
  [[gnu::visibility("default")]] Result name parameters;
// NOLINTEND(bugprone-macro-parentheses)
namespace fake_cuda {
extern "C" {
TWIDDLE_CUDA_DRIVER_FUNCTIONS(FAKE_CUDA_EXPORT)
TWIDDLE_NVRTC_FUNCTIONS(FAKE_CUDA_EXPORT)
FAKE_CUDA_EXPORT(fake_cuda_counters, FakeCudaCounters*, ())
FAKE_CUDA_EXPORT(fake_cuda_launches, std::vector<FakeCudaLaunch>*, ())
}
}  // namespace fake_cuda
