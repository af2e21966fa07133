// Joules. A figure is a measurement, or it is absent with a reason.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twiddle/device.h"
#include "twiddle/shape.h"

namespace twiddle::energy {

/// Best first. A sum takes the worst grade of its terms.
enum class Grade {
  counter,  ///< From the hardware's own running total.
  sampled,  ///< From readings of power.
  priced,   ///< Worked out from a calibration, and not measured.
};

/// Why there is no figure.
enum class Refusal {
  counter_unavailable,
  permission_denied,
  read_failed,
  counter_frozen,
  not_above_idle,
  too_noisy,
  gpu_shared,
  gpu_active_in_cpu_run,
  wrong_device,
  not_calibrated,
};

/// Both go by their enumerators' names.
std::string_view to_string(Grade grade);
std::string_view to_string(Refusal refusal);

/// It has either joules and a grade, or a refusal and its reason.
struct Figure {
  std::optional<double> joules = std::nullopt;
  std::optional<Grade> grade = std::nullopt;
  std::string source = {};  ///< Such as "rapl" or "ioreport". A sum joins them with "+".
  std::string scope = {};   ///< What it covers, such as "package+dram" or "package+gpu".
  std::string method = {};
  std::optional<Refusal> refusal = std::nullopt;
  std::string reason = {};  ///< With the remedy, if there is one.
};

/// One device's meter.
struct Reading {
  Device device;
  Figure figure;
};

/// The meters of the CPU and of each GPU that can have one, or why any is unavailable. None has
/// joules.
std::vector<Reading> meters();

struct Measurement {
  double seconds = 0;
  Figure total;
  std::vector<Reading> readings;
};

/// Measures all that some devices draw, idle power and other programs included, from when it is
/// made until `stop`. A thread of its own polls the counters. On a Mac, the GPU's figure is that of
/// this process and its descendants, and so is the CPU's if its scope is "process".
///
/// On a GPU, both ends wait for queued work and then for the counter's next step. That adds up to
/// 0.1 s of idle draw to the joules, and nothing to the seconds.
class Meter {
 public:
  /// By default, the CPU and every CUDA or Apple GPU. All must be metered, or the total is refused.
  explicit Meter(const std::vector<Device>& devices = {});
  Meter(Meter&&) noexcept;
  Meter& operator=(Meter&&) noexcept;
  ~Meter();

  /// Later calls give the same again.
  Measurement stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Totals the calls of all threads, from when it is made until `close`. Meanwhile a call on a GPU
/// waits for its stream before and after, so none may be captured in a graph.
class Ledger {
 public:
  struct Totals {
    Index calls = 0;
    double seconds = 0;
    double gflop = 0;
    /// Above idle, and `priced`. It is refused unless the calibration prices every call.
    Figure energy;
  };
  struct Entry {
    std::string kernel;
    Device device;
    Totals totals;
  };

  Ledger();
  Ledger(Ledger&&) noexcept;
  Ledger& operator=(Ledger&&) noexcept;
  ~Ledger();

  void close();
  /// In the order of their first calls.
  std::vector<Entry> entries() const;
  Totals total() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twiddle::energy
