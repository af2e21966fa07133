// What every meter implements.
#pragma once

#include <memory>
#include <vector>

#include "energy/clock.h"
#include "energy/figure.h"

namespace twiddle::energy {

/// A running total of energy. Any method may throw `Refused`, and one thread calls at a time.
class Source {
 public:
  virtual ~Source() = default;

  /// Since it was opened. Ask several times a second, so that no wrap is missed.
  virtual double joules() = 0;
  /// Waits for the work that is queued on the device. Another thread may be in `joules`.
  virtual void finish_work() const {}
  /// Throws if the readings so far cannot be trusted, and otherwise says how they were checked.
  /// It may narrow the scope.
  virtual std::string vouch() { return ""; }

  Figure description;  ///< Its source, scope and grade.
  /// How long the total stands still between updates, if that is worth waiting for.
  double step_seconds = 0;
  /// How long it takes to show a change of power in full.
  double lag_seconds = 0;
  /// It counts this process alone, and so has no idle draw to subtract.
  bool is_per_process = false;
  /// It stands still unless this process uses the device, so a gain of zero is a true one.
  bool rests_when_unused = false;
};

/// Both throw `Refused`.
std::unique_ptr<Source> open_rapl();
std::unique_ptr<Source> open_nvml(int cuda_index, Clock& clock);

/// Apple silicon's. Both throw `Refused`.
std::unique_ptr<Source> open_apple_cpu(Clock& clock);
std::unique_ptr<Source> open_apple_gpu(Clock& clock);

/// The CUDA devices, provided that NVML is there to meter them. Throws `Refused` otherwise.
std::vector<Device> nvml_devices();

}  // namespace twiddle::energy
