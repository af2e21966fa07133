// `calibrate` and `tune`.
#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pthread.h>

#include "core/check.h"
#include "core/parallel.h"
#include "moe/gpu/choice.h"
#include "op/estimate.h"
#include "op/placement.h"
#include "tuning/calibrator.h"
#include "tuning/transfer.h"

namespace twiddle {
namespace {

using tuning::Calibrator;

constexpr double kTuningSeconds = 0.3;
/// A sweep ends where a call would take longer than this, or than the loop.
constexpr double kLongestCallSeconds = 2;

/// Two tunings at once would slow each other, and the second may find its rows already there. It is
/// held around a caller's code, so a fork cannot wait for it, and a child gets a new one.
constinit std::mutex tuning_mutex;
[[maybe_unused]] const int tuning_renewal =
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&tuning_mutex); });

/// Nothing if a GPU cannot take the case.
std::optional<op::Trial> prepare_on(Device device, const op::Case& sized) try {
  return sized.prepare(device);
} catch (const Error& error) {
  if (device.is_cpu() || error.kind() == ErrorKind::device_failure) throw;
  return std::nullopt;
}

/// One sweep on one device.
struct Pass {
  Device device;
  op::Sweep sweep;
  bool is_main = false;
};

class Sweeper {
 public:
  Sweeper(Calibrator& calibrator, const CalibrateOptions& options, Index total)
      : calibrator_(calibrator), options_(options), total_(total) {}

  void report() const {
    if (options_.progress) options_.progress(done_, total_);
  }

  void run(const Pass& pass) {
    const Device device = pass.device;
    const Index after = done_ + std::ssize(pass.sweep.cases);
    double seconds_per_unit = 0;
    for (const op::Case& sized : pass.sweep.cases) {
      report();
      const double size = std::max(sized.flops, sized.bytes);
      if (seconds_per_unit * size > std::max(kLongestCallSeconds, options_.seconds)) break;
      const std::optional<op::Trial> trial = prepare_on(device, sized);
      if (!trial) break;
      const auto once = [&] { trial->run(options_.threads); };
      once();
      sized.check(*trial, to_string(device));
      const Call call = sized.label.kernel == kTransfer
                            ? Call{transfer_work(sized.bytes), device, device}
                            : tuning::observe(device, once);
      const bool is_main = pass.is_main && &sized == &*std::ranges::max_element(
                                                         pass.sweep.cases, {}, &op::Case::flops);
      const bool is_metered = !tuning::energy_status(calibrator_.calorimeter(), device).refusal;
      const double seconds = options_.seconds / (is_main ? 1 : is_metered ? 3 : 10);
      seconds_per_unit =
          calibrator_.add(call, tuning::repeated(device, once), seconds, is_main) / size;
      if (options_.requires_energy) calibrator_.require_energy();
      ++done_;
    }
    done_ = after;
  }

 private:
  Calibrator& calibrator_;
  const CalibrateOptions& options_;
  Index total_;
  Index done_ = 0;
};

std::vector<Pass> plan_passes(const std::vector<std::string>& kernels,
                              const std::vector<Device>& devices) {
  const std::vector<std::string> known = calibration_kernels();
  for (const std::string& kernel : kernels) {
    if (std::ranges::count(known, kernel) == 0)
      reject("the kernel is {}; expected one of: {}", quote(kernel), fmt::join(known, ", "));
  }
  std::vector<Pass> passes;
  for (const Device device : devices) {
    if (!device.is_cpu()) passes.push_back({device, tuning::transfer_sweep()});
    for (const op::Operation& operation : op::operations()) {
      if (std::ranges::count(kernels.empty() ? known : kernels, operation.name) == 0) continue;
      for (bool is_first = true; op::Sweep& sweep : operation.sweeps()) {
        if (!sweep.needs_tensor_cores || has_tensor_cores(device))
          passes.push_back({device, std::move(sweep), std::exchange(is_first, false)});
      }
    }
  }
  return passes;
}

/// Rows that lack energy only because their device had no meter, if it now has one.
void drop_those_that_gained_a_meter(std::vector<CalibrationRow>& rows) {
  std::map<std::string, bool> has_meter;
  std::erase_if(rows, [&](const CalibrationRow& row) {
    if (row.refusal != to_string(energy::Refusal::counter_unavailable) &&
        row.refusal != to_string(energy::Refusal::permission_denied))
      return false;
    const auto [entry, is_new] = has_meter.try_emplace(row.device);
    if (const std::optional<Device> device = parse_device(row.device); device && is_new)
      entry->second = energy::Channel::open(*device, energy::steady_clock()).source != nullptr;
    return entry->second;
  });
}

}  // namespace

std::vector<std::string> calibration_kernels() {
  return op::operations_with(&op::Operation::sweeps);
}

std::vector<CalibrationRow> calibrate(const CalibrateOptions& options) {
  require(options.seconds > 0 && options.seconds <= 3600,
          "seconds is {}; expected above 0, up to 3600", options.seconds);
  resolve_threads(options.threads);
  const PrivateCalls unseen;
  const std::vector<Device> devices = tuning::devices_to_measure(options.devices);
  for (const Device device : devices) synchronize(device);  // Opens it, before idle is measured.
  const std::vector<Pass> passes = plan_passes(options.kernels, devices);

  Calibrator calibrator(tuning::open_channels_for(devices), energy::steady_clock());
  const auto require_meters = [&] {
    for (const Device device : options.requires_energy ? devices : std::vector<Device>())
      tuning::require_figure(tuning::energy_status(calibrator.calorimeter(), device),
                             to_string(device));
  };
  require_meters();
  require_mergeable_calibration();
  Index total = 0;
  for (const Pass& pass : passes) total += std::ssize(pass.sweep.cases);
  Sweeper sweeper(calibrator, options, total);
  calibrator.calorimeter().on_waiting([&] { sweeper.report(); });
  calibrator.calorimeter().measure_idle(options.seconds);
  require_meters();

  for (const Pass& pass : passes) sweeper.run(pass);
  std::vector<CalibrationRow> rows = calibrator.rows();
  merge_calibration(rows);
  return rows;
}

std::vector<CalibrationRow> tune(const TuningTrial& trial, const std::vector<Device>& devices) {
  const std::scoped_lock lock(tuning_mutex);
  const PrivateCalls unseen;
  std::vector<CalibrationRow> saved = read_calibration();
  drop_those_that_gained_a_meter(saved);
  const auto is_saved = [&](const Call& call) {
    return std::ranges::any_of(saved, [wanted = row_for(call)](const CalibrationRow& row) {
      return is_same_call(row, wanted);
    });
  };
  // One call shows what the work is, and so which devices need not even plan it.
  std::optional<Call> known;
  std::vector<std::pair<Call, std::function<void()>>> wanted;
  const std::vector<Device> candidates = tuning::devices_to_measure(devices);
  for (const Device device : candidates) {
    if (known && (find_gpu(device) == nullptr || is_saved({known->work, device, device}))) continue;
    std::function<void()> call;
    try {
      call = trial(device);
    } catch (const Error&) {
      if (!known && device == candidates.back()) throw;
      continue;
    }
    moe::with_timed_tilings([&] { known = tuning::observe(device, call); });
    if (known->work.flops > 0 && !is_saved(*known)) wanted.emplace_back(*known, call);
  }
  if (wanted.empty()) return {};

  require_mergeable_calibration();
  Calibrator calibrator(tuning::open_channels_for(candidates), energy::steady_clock());
  calibrator.calorimeter().measure_idle(kTuningSeconds);
  const CalibrateOptions brief{.seconds = kTuningSeconds};
  for (const auto& [call, run] : wanted) {
    calibrator.add(call, tuning::repeated(call.device, run), kTuningSeconds,
                   /*must_load_device=*/false);
    const bool has_transfers =
        std::ranges::any_of(saved, [&, own = row_for(call)](const CalibrationRow& row) {
          return row.kernel == kTransfer && row.device == own.device && row.gpu == own.gpu;
        });
    if (!call.device.is_cpu() && !has_transfers)
      Sweeper(calibrator, brief, 0).run({call.device, tuning::transfer_sweep()});
  }
  std::vector<CalibrationRow> rows = calibrator.rows();
  merge_calibration(rows);
  return rows;
}

}  // namespace twiddle
