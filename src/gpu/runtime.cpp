#include "gpu/runtime.h"

#include <map>
#include <mutex>

#include "core/check.h"
#include "core/mutex.h"

namespace twiddle {
namespace gpu {
namespace {

std::vector<GpuInfo> list_devices(DeviceKind kind) {
  std::vector<GpuInfo> devices;
  start_driver(
      [&] { devices = kind == DeviceKind::cuda ? list_cuda_devices() : list_webgpu_devices(); });
  return devices;
}

struct Runtimes {
  std::mutex mutex;
  std::map<std::pair<DeviceKind, int>, std::unique_ptr<Runtime>> of;
};

/// Never destroyed: at exit, the drivers may already be gone.
Runtimes& runtimes() {
  return *once([] { return new Runtimes; });
}

Runtime& open_once(Device device) {
  const std::scoped_lock lock(runtimes().mutex);
  std::unique_ptr<Runtime>& runtime = runtimes().of[{device.kind, device.index}];
  if (runtime) return *runtime;

  const int last = list_devices(device.kind).back().device.index;
  if (device.index < 0 || device.index > last)
    fail(ErrorKind::unavailable, "the last device is number {}", last);
  runtime = device.kind == DeviceKind::cuda ? open_cuda(device.index) : open_webgpu(device.index);
  return *runtime;
}

}  // namespace

const Program& Runtime::compile_once(const std::string& key, FunctionRef<Kernel()> make) {
  {
    const std::scoped_lock lock(known_mutex_);
    if (const auto found = known_.find(key); found != known_.end()) return *found->second;
  }
  const Program& program = compile(make());
  const std::scoped_lock lock(known_mutex_);
  known_.emplace(key, &program);
  return program;
}

Runtime& runtime_for(Device device) try {
  Runtime* runtime = nullptr;
  start_driver([&] { runtime = &open_once(device); });
  return *runtime;
} catch (const Error& error) {
  fail(ErrorKind::unavailable, "{} is unavailable: {}", to_string(device), error.what());
}

bool is_open(Device device) {
  if (is_forked()) return false;
  const std::scoped_lock lock(runtimes().mutex);
  return runtimes().of[{device.kind, device.index}] != nullptr;
}

}  // namespace gpu

GpuSupport gpu_support(DeviceKind kind) try {
  require(kind != DeviceKind::cpu, "the cpu is no GPU");
  return {.devices = gpu::list_devices(kind), .missing = ""};
} catch (const Error& error) {
  return {.devices = {}, .missing = error.what()};
}

void synchronize(Device device, Stream stream) {
  if (!device.is_cpu()) gpu::runtime_for(device).synchronize(stream);
}

void release_memory(Device device) {
  if (!device.is_cpu()) gpu::runtime_for(device).release_memory();
}

}  // namespace twiddle
