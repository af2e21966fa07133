#include "energy/channel.h"

#include <algorithm>

#include "core/environment.h"
#include "core/os.h"

namespace twiddle::energy {
namespace {

/// Either system's meters can be imitated on the other.
bool has_apple_meters() {
  return environment("TWIDDLE_IOREPORT_LIBRARY") ||
         (os::system() == os::System::macos && !environment("TWIDDLE_SYSFS"));
}

std::unique_ptr<Source> open_source(Device device, Clock& clock) {
  switch (device.kind) {
    case DeviceKind::cpu: return has_apple_meters() ? open_apple_cpu(clock) : open_rapl();
    case DeviceKind::cuda: return open_nvml(device.index, clock);
    case DeviceKind::webgpu: break;
  }
  if (!has_apple_meters())
    refuse(Refusal::counter_unavailable, "WebGPU has a meter only on Apple silicon");
  if (device.index > 0) refuse(Refusal::wrong_device, "Apple silicon has only webgpu:0");
  return open_apple_gpu(clock);
}

const char* usual_source(Device device) {
  if (device.kind == DeviceKind::cuda) return "nvml";
  return has_apple_meters() ? "ioreport" : device.is_cpu() ? "rapl" : "";
}

}  // namespace

Channel Channel::of(Device device, std::unique_ptr<Source> source) {
  Figure description = source->description;
  return {device, std::move(source), std::move(description)};
}

Channel Channel::open(Device device, Clock& clock) try {
  return of(device, open_source(device, clock));
} catch (const Refused& error) {
  return {device, nullptr,
          refused({.source = usual_source(device)}, error.refusal(), error.what())};
}

std::vector<Channel> open_all_channels(Clock& clock) {
  if (has_apple_meters()) return with_channels({}, {Device::cpu(), Device::webgpu()}, clock);
  std::vector<Channel> channels;
  channels.push_back(Channel::open(Device::cpu(), clock));
  try {
    for (const Device device : nvml_devices()) channels.push_back(Channel::open(device, clock));
  } catch (const Refused& error) {
    channels.push_back({Device::cuda(), nullptr,
                        refused({.source = "nvml"}, error.refusal(), error.what()),
                        /*exists=*/error.refusal() != Refusal::counter_unavailable});
  }
  return channels;
}

std::vector<Channel> with_channels(std::vector<Channel> channels,
                                   const std::vector<Device>& devices, Clock& clock) {
  for (const Device device : devices) {
    if (std::ranges::count(channels, device, &Channel::device) == 0)
      channels.push_back(Channel::open(device, clock));
  }
  return channels;
}

}  // namespace twiddle::energy
