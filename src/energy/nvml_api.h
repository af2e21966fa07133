// The part of NVML's interface that we call, so that building needs no toolkit.
// tests/cpp/cuda_api_test.cpp holds it against NVIDIA's header.
#pragma once

namespace twiddle::energy::nvml {

using Status = int;
using Handle = void*;

inline constexpr Status kSuccess = 0;
inline constexpr Status kNotSupported = 3;
inline constexpr Status kNoPermission = 4;
inline constexpr Status kNotFound = 6;
inline constexpr Status kInsufficientSize = 7;
inline constexpr Status kDriverNotLoaded = 9;
inline constexpr unsigned kMigEnabled = 1;

/// The second version. The third has had two sizes.
struct Process {
  unsigned pid;
  unsigned long long memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

// X(name, result, parameters)
#define TWIDDLE_NVML_FUNCTIONS(X)                                                 \
  X(nvmlDeviceGetComputeRunningProcesses_v2, Status, (Handle, unsigned*, void*))  \
  X(nvmlDeviceGetGraphicsRunningProcesses_v2, Status, (Handle, unsigned*, void*)) \
  X(nvmlDeviceGetHandleByPciBusId_v2, Status, (const char*, Handle*))             \
  X(nvmlDeviceGetHandleByUUID, Status, (const char*, Handle*))                    \
  X(nvmlDeviceGetMigMode, Status, (Handle, unsigned*, unsigned*))                 \
  X(nvmlDeviceGetPowerUsage, Status, (Handle, unsigned*))                         \
  X(nvmlDeviceGetTotalEnergyConsumption, Status, (Handle, unsigned long long*))   \
  X(nvmlErrorString, const char*, (Status))                                       \
  X(nvmlInit_v2, Status, ())

}  // namespace twiddle::energy::nvml
