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

/// Waits for a GPU, and gives back the memory of dropped arrays and of scratch, which is otherwise
/// kept for a while.
void release_memory(Device device);

/// What "auto" spends the least of.
enum class Objective { time, energy };

/// For the whole process. A plan keeps the one that was set when it was made.
void set_objective(Objective objective);
Objective get_objective();

/// The devices that a plan may use, best first. Converts from one `Device`, or from text: a
/// device's name, a list such as "cuda,cpu", or "auto". By default each call runs where its arrays
/// are, and `device` is that of the latest.
///
/// An automatic plan chooses at each call, from the calibration as it was when the plan was made.
/// Its `device` and `placement` describe the latest call, or before any, a typical one.
class DevicePreference {
 public:
  DevicePreference() : devices_{Device::cpu()}, follows_arrays_(true) {}
  DevicePreference(Device device) : devices_{device} {}
  DevicePreference(std::string_view text);
  DevicePreference(const char* text) : DevicePreference(std::string_view(text)) {}
  DevicePreference(const std::string& text) : DevicePreference(std::string_view(text)) {}

  /// The same, for a plan whose calls will have these `RunOptions::threads`.
  DevicePreference for_threads(int threads) const {
    DevicePreference copy = *this;
    copy.threads_ = threads;
    return copy;
  }

  int threads() const { return threads_; }
  bool is_automatic() const { return devices_.empty(); }
  bool follows_arrays() const { return follows_arrays_; }
  const std::vector<Device>& devices() const { return devices_; }

 private:
  std::vector<Device> devices_;
  int threads_ = 0;
  bool follows_arrays_ = false;
};

}  // namespace twiddle
