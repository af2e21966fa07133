// Holds our declarations of the driver, NVRTC and NVML against NVIDIA's own headers.
#include <bit>

#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>
#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#endif

#include "declarations.h"
#include "energy/nvml_api.h"
#include "gpu/cuda/api.h"

// In CUDA 13 the plain name is a macro for a second version. The first is still exported.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);  // NOLINT(readability-*)

namespace twiddle::gpu::cuda {
namespace {

TEST(CudaApi, MatchesTheToolkit) {
  TWIDDLE_CUDA_DRIVER_FUNCTIONS(EXPECT_DECLARED)
  TWIDDLE_NVRTC_FUNCTIONS(EXPECT_DECLARED)
  EXPECT_EQ(kSuccess, CUDA_SUCCESS);
  EXPECT_EQ(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(kNotReady, CUDA_ERROR_NOT_READY);
  EXPECT_EQ(kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kL2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_EQ(kMostSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_EQ(kHasMemoryPools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  EXPECT_EQ(kFunctionDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_EQ(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
  EXPECT_EQ(kPoolReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);

  const auto pool = std::bit_cast<CUmemPoolProps>(PoolProperties{.device = 3});
  EXPECT_EQ(pool.allocType, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(pool.handleTypes, CU_MEM_HANDLE_TYPE_NONE);
  EXPECT_EQ(pool.location.type, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(pool.location.id, 3);
}

#ifdef NVML_API_VERSION
TEST(NvmlApi, MatchesTheToolkit) {
  namespace nvml = energy::nvml;
  using nvml::Handle;
  using nvml::Status;
  TWIDDLE_NVML_FUNCTIONS(EXPECT_DECLARED)
  EXPECT_EQ(nvml::kSuccess, NVML_SUCCESS);
  EXPECT_EQ(nvml::kNotSupported, NVML_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(nvml::kNoPermission, NVML_ERROR_NO_PERMISSION);
  EXPECT_EQ(nvml::kNotFound, NVML_ERROR_NOT_FOUND);
  EXPECT_EQ(nvml::kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT_EQ(nvml::kDriverNotLoaded, NVML_ERROR_DRIVER_NOT_LOADED);
  EXPECT_EQ(nvml::kMigEnabled, unsigned{NVML_DEVICE_MIG_ENABLE});
  EXPECT_EQ(sizeof(nvml::Process), sizeof(nvmlProcessInfo_v2_t));
  EXPECT_EQ(offsetof(nvml::Process, pid), offsetof(nvmlProcessInfo_v2_t, pid));
}
#endif

}  // namespace
}  // namespace twiddle::gpu::cuda
