#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twiddle {

enum class DeviceKind { cpu, cuda, webgpu };

/// Where memory lives and kernels run.
struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {DeviceKind::cuda, index}; }
  static constexpr Device webgpu(int index = 0) { return {DeviceKind::webgpu, index}; }

  /// Reads "cpu", "cuda[:n]" or "webgpu[:n]".
  static Device parse(std::string_view name);

  constexpr bool is_cpu() const { return kind == DeviceKind::cpu; }
  friend constexpr bool operator==(Device, Device) = default;
};

/// "cpu", "cuda:0" or "webgpu:0".
std::string to_string(Device device);

/// A queue of GPU work: a `cudaStream_t` of the device's primary context, which the caller owns.
/// The default is CUDA's legacy default stream. WebGPU has one queue, and ignores this.
struct Stream {
  void* handle = nullptr;
};

/// Waits for the work that is queued on a stream.
void synchronize(Device device, Stream stream = {});

/// The devices that a plan may use, best first. Converts from one `Device`, or from text: a
/// device's name, a list such as "cuda,cpu", or "auto".
class DevicePreference {
 public:
  DevicePreference(Device device = Device::cpu()) : devices_{device} {}
  DevicePreference(std::string_view text);
  DevicePreference(const char* text) : DevicePreference(std::string_view(text)) {}
  DevicePreference(const std::string& text) : DevicePreference(std::string_view(text)) {}

  bool is_automatic() const { return devices_.empty(); }
  const std::vector<Device>& devices() const { return devices_; }

 private:
  std::vector<Device> devices_;
};

}  // namespace twiddle
