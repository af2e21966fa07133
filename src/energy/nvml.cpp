// An NVIDIA board's counter. It has been run against a fake NVML, but not yet on a GPU.
#include <array>
#include <set>

#include "core/library.h"
#include "core/mutex.h"
#include "core/os.h"
#include "energy/nvml_api.h"
#include "energy/sole_use.h"
#include "energy/source.h"
#include "gpu/cuda/board.h"

namespace twiddle::energy {
namespace nvml {
namespace {

constexpr double kStepSeconds = 0.1;
/// Recent boards report their mean power over this long.
constexpr double kPowerLagSeconds = 1;
constexpr double kPowerPeriod = 0.02;
constexpr double kUsePeriod = 0.25;

struct Api {
  void check(Status status, std::string_view action) const {
    if (status == kSuccess) return;
    const bool is_absent =
        status == kNotSupported || status == kNotFound || status == kDriverNotLoaded;
    refuse(status == kNoPermission ? Refusal::permission_denied
           : is_absent             ? Refusal::counter_unavailable
                                   : Refusal::read_failed,
           "NVML cannot {}: {}{}", action, nvmlErrorString(status),
           status == kNoPermission ? "; run as root, or give the container the whole GPU" : "");
  }

  Library library;
  TWIDDLE_NVML_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
};

const Api& api() {
  return once([] {
    const Api api{Library({.title = "NVML",
                           .variable = "TWIDDLE_NVML_LIBRARY",
                           .in_packages = {},
                           .elsewhere = {"libnvidia-ml.so.1"},
                           .remedy = "it comes with NVIDIA's driver"})};
    api.check(api.nvmlInit_v2(), "start");
    return api;
  });
}

/// NVML numbers its boards in another order than CUDA does. A MIG instance has a UUID of its own,
/// but its board's PCI id.
Handle find(const gpu::cuda::Board& board) {
  Handle handle = nullptr;
  if (api().nvmlDeviceGetHandleByUUID(board.uuid().c_str(), &handle) != kSuccess)
    api().check(api().nvmlDeviceGetHandleByPciBusId_v2(board.pci_id().c_str(), &handle),
                "find the GPU");
  unsigned mode = 0;
  unsigned pending = 0;
  if (api().nvmlDeviceGetMigMode(handle, &mode, &pending) == kSuccess && mode == kMigEnabled)
    refuse(Refusal::gpu_shared,
           "the GPU is divided by MIG, and its counter covers the whole board");
  return handle;
}

class Nvml final : public Source {
 public:
  Nvml(int index, Clock& clock)
      : clock_(clock), index_(index), board_(index), handle_(find(board_)) {
    check_use(board_.is_open());
    unsigned milliwatts = 0;
    const Status counter = api().nvmlDeviceGetTotalEnergyConsumption(handle_, &first_mj_);
    const Status power = api().nvmlDeviceGetPowerUsage(handle_, &milliwatts);
    api().check(counter == kNotSupported ? power : counter, "read the GPU's energy");
    has_counter_ = counter == kSuccess;
    latest_mj_ = first_mj_;
    if (power == kSuccess) watts_ = milliwatts / 1e3;
    description = {
        .grade = has_counter_ ? Grade::counter : Grade::sampled, .source = "nvml", .scope = "gpu"};
    step_seconds = has_counter_ ? kStepSeconds : 0;
    lag_seconds = has_counter_ ? 0 : kPowerLagSeconds;
  }

  double joules() override {
    if (clock_.now() - use_checked_at_ >= kUsePeriod) check_use(/*may_be_listed=*/true);
    if (!has_counter_ || clock_.now() - sampled_at_ >= kPowerPeriod) sample_power();
    if (!has_counter_) return integral_;
    const unsigned long long before = latest_mj_;
    api().check(api().nvmlDeviceGetTotalEnergyConsumption(handle_, &latest_mj_),
                "read the GPU's energy");
    if (latest_mj_ < before)
      refuse(Refusal::read_failed, "the GPU's counter fell from {} to {} mJ", before, latest_mj_);
    return counted();
  }

  void finish_work() const override {
    or_refuse(Refusal::read_failed, [&] { board_.finish(); });
  }

  std::string vouch() override {
    check_use(/*may_be_listed=*/true);
    std::string notes = use_ == Use::sole ? "use: sole" : "use: unknown";
    if (!has_counter_ || sampled_at_ - opened_at_ < 2 * kPowerLagSeconds || integral_ == 0 ||
        counted() == 0)
      return notes;
    const double ratio = counted() / integral_;
    if (ratio < 0.5 || ratio > 2) {
      refuse(Refusal::read_failed,
             "the GPU's counter gives {:.4g} J, but its power sums to {:.4g} J", counted(),
             integral_);
    }
    return fmt::format("{}; the counter is {:.2f}x the integrated power", notes, ratio);
  }

 private:
  double counted() const { return static_cast<double>(latest_mj_ - first_mj_) / 1e3; }

  void sample_power() {
    if (!watts_) return;
    unsigned milliwatts = 0;
    api().check(api().nvmlDeviceGetPowerUsage(handle_, &milliwatts), "read the GPU's power");
    const double now = clock_.now();
    integral_ += (*watts_ + milliwatts / 1e3) / 2 * (now - std::exchange(sampled_at_, now));
    watts_ = milliwatts / 1e3;
  }

  void check_use(bool may_be_listed) {
    use_checked_at_ = clock_.now();
    std::array<Process, 64> processes{};
    unsigned count = processes.size();
    const Status status =
        api().nvmlDeviceGetComputeRunningProcesses_v2(handle_, &count, processes.data());
    std::vector<unsigned> listed;
    for (unsigned i = 0; status == kSuccess && i < count; ++i)
      listed.push_back(processes.at(i).pid);
    // A child that has just ended is gone from /proc before the driver drops it.
    const auto is_ours = [&](unsigned pid) {
      return ours_.contains(pid) || (is_our_process(pid) && ours_.insert(pid).second);
    };
    use_ = std::max(use_, status == kSuccess
                              ? judge_use(listed, is_ours, {os::is_in_container(), may_be_listed})
                          : status == kInsufficientSize ? Use::shared
                                                        : Use::unknown);
    // A desktop is always there, and may or may not be drawing.
    unsigned none = 0;
    if (api().nvmlDeviceGetGraphicsRunningProcesses_v2(handle_, &none, nullptr) ==
        kInsufficientSize)
      use_ = std::max(use_, Use::unknown);
    if (use_ == Use::shared)
      refuse(Refusal::gpu_shared, "another process is using cuda:{}", index_);
  }

  Clock& clock_;
  int index_;
  gpu::cuda::Board board_;
  Handle handle_;

  bool has_counter_ = false;
  unsigned long long first_mj_ = 0;
  unsigned long long latest_mj_ = 0;

  std::optional<double> watts_;
  double opened_at_ = clock_.now();
  double sampled_at_ = opened_at_;
  double integral_ = 0;

  Use use_ = Use::sole;
  double use_checked_at_ = 0;
  std::set<unsigned> ours_;
};

}  // namespace
}  // namespace nvml

std::vector<Device> nvml_devices() {
  return or_refuse(Refusal::counter_unavailable, [] {
    nvml::api();
    std::vector<Device> devices(gpu::cuda::count_boards(), Device::cuda());
    if (devices.empty()) refuse(Refusal::counter_unavailable, "CUDA finds no GPU");
    for (int index = 0; Device& device : devices) device.index = index++;
    return devices;
  });
}

std::unique_ptr<Source> open_nvml(int cuda_index, Clock& clock) {
  const Index count = std::ssize(nvml_devices());
  if (cuda_index >= count)
    refuse(Refusal::wrong_device, "the last CUDA device is number {}", count - 1);
  return or_refuse(Refusal::counter_unavailable,
                   [&] { return std::make_unique<nvml::Nvml>(cuda_index, clock); });
}

}  // namespace twiddle::energy
