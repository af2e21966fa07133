#include "gpu/webgpu/instance.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "core/check.h"
#include "core/environment.h"
#include "core/os.h"

namespace twiddle::gpu::webgpu {
namespace {

Api load_api() {
  constexpr const char* kRemedy = "install twiddle's [webgpu] extra";
  Api api{Library({.title = "wgpu-native",
                   .variable = "TWIDDLE_WGPU_LIBRARY",
                   .in_packages = {"wgpu/resources/" + os::library_file("wgpu_native-release")},
                   .elsewhere = {os::library_file("wgpu_native")},
                   .remedy = kRemedy})};
  if (const unsigned major = api.wgpuGetVersion() >> 24; major != kMajorVersion) {
    fail(ErrorKind::unavailable, "wgpu-native is version {}; expected {}, so {}", major,
         kMajorVersion, kRemedy);
  }
  return api;
}

Adapter describe(const Api& api, Handle handle) {
  AdapterInfo info;
  api.wgpuAdapterGetInfo(handle, &info);
  const char* backend = info.backend == kVulkan  ? "Vulkan"
                        : info.backend == kMetal ? "Metal"
                                                 : "Direct3D";
  Adapter adapter{.handle = handle,
                  .info = {.device = Device::webgpu(),
                           .name = std::string(info.device.view()),
                           .details = fmt::format("{}, {}", backend, info.description.view()),
                           .is_software = info.adapter_type == kCpuAdapter},
                  .is_discrete = info.adapter_type == kDiscreteAdapter};
  api.wgpuAdapterInfoFreeMembers(info);
  return adapter;
}

/// Without a desktop session, Mesa's device chooser only complains on standard error. It is left
/// out of an instance that is made while this lives.
class NoDeviceChooser {
 public:
  NoDeviceChooser() {
    if (applies_) ::setenv(kSwitch, "1", 1);
  }
  NoDeviceChooser(const NoDeviceChooser&) = delete;
  NoDeviceChooser& operator=(const NoDeviceChooser&) = delete;
  ~NoDeviceChooser() {
    if (applies_) ::unsetenv(kSwitch);
  }

 private:
  static constexpr const char* kSwitch = "NODEVICE_SELECT";

  bool applies_ = !environment("XDG_RUNTIME_DIR") && !environment(kSwitch);
};

std::vector<Adapter> find_adapters(const Api& api) {
  const NoDeviceChooser quiet;
  const InstanceExtras extras{.backends = kVulkanMetalAndDirect3d};
  const InstanceDescriptor descriptor{.next = &extras.chain};
  const Handle instance = api.wgpuCreateInstance(&descriptor);
  std::vector<Handle> handles(
      instance == nullptr ? 0 : api.wgpuInstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (handles.empty()) return {};
  api.wgpuInstanceEnumerateAdapters(instance, nullptr, handles.data());

  std::vector<Adapter> adapters(handles.size());
  std::ranges::transform(handles, adapters.begin(),
                         [&](Handle handle) { return describe(api, handle); });
  std::ranges::sort(adapters, {}, [&](const Adapter& adapter) {
    return std::tuple(adapter.info.is_software, !adapter.is_discrete,
                      std::ranges::find(handles, adapter.handle));
  });
  int index = 0;
  for (Adapter& adapter : adapters) adapter.info.device.index = index++;
  return adapters;
}

}  // namespace

const Instance& Instance::get() {
  static const Instance& instance = *[] {
    const Api api = load_api();
    return new Instance{api, find_adapters(api)};  // Never destroyed, like the runtimes.
  }();
  if (instance.adapters.empty()) {
    fail(ErrorKind::unavailable, "wgpu-native finds no adapter; {}",
         os::system() == os::System::macos
             ? "Metal shows no GPU"
             : "install a Vulkan driver, such as mesa-vulkan-drivers");
  }
  return instance;
}

}  // namespace twiddle::gpu::webgpu
