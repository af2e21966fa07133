// Holds our declarations of the driver, NVRTC and NVML against NVIDIA's own headers.
#include <bit>

#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>
#if __has_include(<nvml.h>)
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#endif

#include "energy/nvml_api.h"
#include "gpu/cuda/api.h"

// In CUDA 13 the plain name is a macro for a second version. The first is still exported.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);  // NOLINT(readability-*)

namespace twiddle::gpu::cuda {
namespace {

/// Whether a value of one type can be passed as the other.
template <class A, class B>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    using InA = std::remove_cv_t<std::remove_pointer_t<A>>;
    using InB = std::remove_cv_t<std::remove_pointer_t<B>>;
    if constexpr (std::is_void_v<InA> || std::is_void_v<InB>) {
      return std::is_void_v<InA> && (std::is_void_v<InB> || std::is_class_v<InB>);
    } else {
      return alike<InA, InB>();
    }
  } else {
    return std::is_same_v<A, B> || (std::is_enum_v<B> && sizeof(A) == sizeof(B));
  }
}

template <class Result, class... Ours, class Their, class... Theirs>
constexpr bool same_call(Result (* /*ours*/)(Ours...), Their (* /*theirs*/)(Theirs...)) {
  return alike<Result, Their>() && (alike<Ours, Theirs>() && ...);
}

#define STRING(name) #name
#define EXPANDED_STRING(name) STRING(name)
// A name that expands to another has been superseded.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXPECT_DECLARED(name, Result, parameters)                                                 \
  EXPECT_TRUE(same_call(static_cast<Result(*) parameters>(nullptr), decltype (&::name)(nullptr))) \
      << #name;                                                                                   \
  EXPECT_STREQ(#name, EXPANDED_STRING(name));
// NOLINTEND(bugprone-macro-parentheses)

TEST(CudaApi, MatchesTheToolkit) {
  TWIDDLE_CUDA_DRIVER_FUNCTIONS(EXPECT_DECLARED)
  TWIDDLE_NVRTC_FUNCTIONS(EXPECT_DECLARED)
  EXPECT_EQ(kSuccess, CUDA_SUCCESS);
  EXPECT_EQ(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(kNotInitialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(kNotReady, CUDA_ERROR_NOT_READY);
  EXPECT_EQ(kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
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
