#include "gpu/cuda/driver.h"

#include "core/check.h"

namespace twiddle::gpu::cuda {

const Driver& Driver::get() {
  static const Driver& loaded = *[] {
    const Driver driver{Library({.title = "the NVIDIA driver",
                                 .variable = "TWIDDLE_CUDA_LIBRARY",
                                 .in_packages = {},
                                 .elsewhere = {"libcuda.so.1"},
                                 .remedy = "it needs an NVIDIA GPU"})};
    driver.check(driver.cuInit(0), "start");
    return new Driver(driver);  // Never destroyed, since arrays may be freed during exit.
  }();
  return loaded;
}

void Driver::check(Status status, std::string_view action) const {
  if (status == kSuccess) return;
  const char* reason = nullptr;
  if (cuGetErrorString(status, &reason) != kSuccess || reason == nullptr)
    reason = "the driver failed";
  fail(status == kOutOfMemory ? ErrorKind::out_of_memory : ErrorKind::device_failure,
       "CUDA cannot {}: {} (error {})", action, reason, status);
}

int Driver::device_count() const {
  int count = 0;
  check(cuDeviceGetCount(&count), "count its devices");
  return count;
}

int Driver::device_at(int index) const {
  int device = 0;
  check(cuDeviceGet(&device, index), "find the device");
  return device;
}

int Driver::attribute(int device, int which) const {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device), "describe the device");
  return value;
}

int Driver::architecture(int device) const {
  return 10 * attribute(device, kComputeCapabilityMajor) +
         attribute(device, kComputeCapabilityMinor);
}

int Driver::major_version() const {
  int version = 0;
  check(cuDriverGetVersion(&version), "give its version");
  return version / 1000;
}

}  // namespace twiddle::gpu::cuda
