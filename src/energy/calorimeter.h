// Times a call in a loop, and finds the energy that it takes above idle.
#pragma once

#include "core/function_ref.h"
#include "energy/recorder.h"

namespace twiddle::energy {

class Calorimeter {
 public:
  /// A mean over some windows, with its standard error.
  struct Power {
    double watts = 0;
    double error = 0;
    Figure status = {};  ///< Its meter's description, or a refusal.
  };

  struct Loop {
    Device device;
    /// The GPU's own draw must rise, and not just the sum. A tiny call or a copy need not raise it.
    bool must_load_device;
    double seconds_per_call;       ///< The median.
    double mean_seconds_per_call;  ///< What the power was drawn for.
    std::vector<Power> marginals;  ///< For each channel.
  };

  struct Energy {
    Figure figure;  ///< Of one call.
    double error = 0;
  };

  Calorimeter(std::vector<Channel> channels, Clock& clock);

  /// A refusal, if it is already certain that a loop on the device will get no figure.
  Figure status(Device device) const;

  /// Called ten times a second while it waits or loops. It may throw to stop that.
  void on_waiting(std::function<void()> call) { waiting_ = std::move(call); }

  /// Call it first. It returns at once if there is no meter.
  void measure_idle(double seconds);

  /// `run(calls)` makes that many calls and waits for them. The loop lasts for `seconds`, or
  /// longer if a counter has not yet made enough steps.
  Loop loop(Device device, FunctionRef<void(Index calls)> run, double seconds,
            bool must_load_device = true);

  /// A later loop may yet prove the host's meter blind, so ask again after the last.
  Energy energy_of(const Loop& loop) const;

 private:
  void tell_waiting();
  std::optional<std::size_t> channel_of(Device device) const;
  std::vector<Step> steps_since(std::size_t channel, double start, double end) const;
  bool rests(std::size_t channel) const;
  bool is_bystander(std::size_t channel, Device busy) const;
  bool has_enough_steps(Device busy, double start) const;
  Power power_since(std::size_t channel, double start, double end);
  Power stray_power(std::size_t channel, double start, double end) const;
  Energy judge(const Loop& loop, const std::vector<std::size_t>& channels) const;

  Clock& clock_;
  Recorder recorder_;
  std::vector<Power> idle_;
  bool is_host_blind_ = false;
  std::function<void()> waiting_;
  double told_at_ = 0;
};

}  // namespace twiddle::energy
