// The part of the CUDA driver's and NVRTC's interfaces that we call, so that building needs no
// toolkit. tests/cpp/cuda_api_test.cpp holds it against NVIDIA's headers.
#pragma once

#include <array>
#include <cstddef>

namespace twiddle::gpu::cuda {

using Status = int;
using Handle = void*;  // A context, module, function, stream, event, pool or program.
using Address = unsigned long long;

inline constexpr Status kSuccess = 0;
inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kNotInitialized = 3;
inline constexpr Status kNotReady = 600;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kL2CacheSize = 38;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kMostSharedBytes = 97;
inline constexpr int kHasMemoryPools = 115;
inline constexpr int kFunctionDynamicSharedBytes = 8;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr int kPoolReleaseThreshold = 4;

struct PoolProperties {
  int allocation_type = 1;  // Pinned.
  int handle_types = 0;
  int location_type = 1;  // A device.
  int device;
  std::array<std::byte, 72> unused{};
};

// X(name, result, parameters)
#define TWIDDLE_CUDA_DRIVER_FUNCTIONS(X)                                                           \
  X(cuCtxPopCurrent_v2, Status, (Handle*))                                                         \
  X(cuCtxPushCurrent_v2, Status, (Handle))                                                         \
  X(cuCtxSynchronize, Status, ())                                                                  \
  X(cuDeviceGet, Status, (int*, int))                                                              \
  X(cuDeviceGetAttribute, Status, (int*, int, int))                                                \
  X(cuDeviceGetCount, Status, (int*))                                                              \
  X(cuDeviceGetName, Status, (char*, int, int))                                                    \
  X(cuDeviceGetPCIBusId, Status, (char*, int, int))                                                \
  X(cuDeviceGetUuid_v2, Status, (void*, int))                                                      \
  X(cuDevicePrimaryCtxGetState, Status, (int, unsigned*, int*))                                    \
  X(cuDevicePrimaryCtxRetain, Status, (Handle*, int))                                              \
  X(cuDriverGetVersion, Status, (int*))                                                            \
  X(cuEventCreate, Status, (Handle*, unsigned))                                                    \
  X(cuEventDestroy_v2, Status, (Handle))                                                           \
  X(cuEventElapsedTime, Status, (float*, Handle, Handle))                                          \
  X(cuEventQuery, Status, (Handle))                                                                \
  X(cuEventRecord, Status, (Handle, Handle))                                                       \
  X(cuFuncSetAttribute, Status, (Handle, int, int))                                                \
  X(cuGetErrorString, Status, (Status, const char**))                                              \
  X(cuInit, Status, (unsigned))                                                                    \
  X(cuLaunchKernel, Status,                                                                        \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, \
     void**))                                                                                      \
  X(cuMemAllocFromPoolAsync, Status, (Address*, std::size_t, Handle, Handle))                      \
  X(cuMemAlloc_v2, Status, (Address*, std::size_t))                                                \
  X(cuMemFreeAsync, Status, (Address, Handle))                                                     \
  X(cuMemFree_v2, Status, (Address))                                                               \
  X(cuMemPoolCreate, Status, (Handle*, const void*))                                               \
  X(cuMemPoolSetAttribute, Status, (Handle, int, void*))                                           \
  X(cuMemPoolTrimTo, Status, (Handle, std::size_t))                                                \
  X(cuMemcpyDtoHAsync_v2, Status, (void*, Address, std::size_t, Handle))                           \
  X(cuMemcpyHtoDAsync_v2, Status, (Address, const void*, std::size_t, Handle))                     \
  X(cuModuleGetFunction, Status, (Handle*, Handle, const char*))                                   \
  X(cuModuleLoadData, Status, (Handle*, const void*))                                              \
  X(cuStreamSynchronize, Status, (Handle))                                                         \
  X(cuStreamWaitEvent, Status, (Handle, Handle, unsigned))

#define TWIDDLE_NVRTC_FUNCTIONS(X)                                                    \
  X(nvrtcCompileProgram, Status, (Handle, int, const char* const*))                   \
  X(nvrtcCreateProgram, Status,                                                       \
    (Handle*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(nvrtcDestroyProgram, Status, (Handle*))                                           \
  X(nvrtcGetCUBIN, Status, (Handle, char*))                                           \
  X(nvrtcGetCUBINSize, Status, (Handle, std::size_t*))                                \
  X(nvrtcGetErrorString, const char*, (Status))                                       \
  X(nvrtcGetNumSupportedArchs, Status, (int*))                                        \
  X(nvrtcGetPTX, Status, (Handle, char*))                                             \
  X(nvrtcGetPTXSize, Status, (Handle, std::size_t*))                                  \
  X(nvrtcGetProgramLog, Status, (Handle, char*))                                      \
  X(nvrtcGetProgramLogSize, Status, (Handle, std::size_t*))                           \
  X(nvrtcGetSupportedArchs, Status, (int*))                                           \
  X(nvrtcVersion, Status, (int*, int*))

}  // namespace twiddle::gpu::cuda
