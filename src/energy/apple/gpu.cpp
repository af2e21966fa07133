// This process's share of an Apple GPU. It has run against a fake of Apple's libraries, but not yet
// on a Mac.
//
// The GPU also draws the screen, so its channel counts only over the stretches in which it ran our
// work, and only if it ran next to nothing else then.
#include <deque>

#include "energy/apple/energy_model.h"
#include "energy/apple/gpu_clients.h"
#include "energy/apple/paced_source.h"
#include "gpu/runtime.h"

namespace twiddle::energy {
namespace apple {
namespace {

/// Of our own time on it. The window server always takes a little.
constexpr double kMostForOthers = 0.02;
/// No piece of work lasts longer.
constexpr double kLongestWorkSeconds = 60;

class OwnGpu final : public PacedSource {
 public:
  explicit OwnGpu(Clock& clock)
      : PacedSource(clock), channel_(Part::gpu, model_.sample()), unclaimed_{{clock.now(), 0, 0}} {
    description = {.grade = Grade::counter, .source = "ioreport", .scope = "gpu"};
    is_per_process = rests_when_unused = true;
    lag_seconds = step_seconds;
  }

  void finish_work() const override {
    if (gpu::is_open(Device::webgpu()))
      or_refuse(Refusal::read_failed, [] { synchronize(Device::webgpu()); });
  }

  /// For the work since it was last asked.
  std::string vouch() override {
    const GpuTime time = std::exchange(unvouched_, {});
    const bool has_moved = joules_ > std::exchange(vouched_joules_, joules_);
    if (gpu::is_open(Device::webgpu()) && !clients_.has_listed_us())
      refuse(Refusal::read_failed, "the GPU's driver lists no time for this process");
    // The window server is always a client, so a list with none is one that we cannot read.
    if (clients_.is_empty())
      refuse(Refusal::read_failed, "the GPU's driver lists no process's time");
    if (time.ours == 0) return "use: none";
    if (!has_moved) refuse(Refusal::counter_frozen, "IOReport's GPU Energy did not move");
    if (time.others > kMostForOthers * time.ours) {
      refuse(Refusal::gpu_shared,
             "other processes had the GPU for {:.3g} s beside our {:.3g} s; close or hide windows "
             "that draw",
             time.others, time.ours);
    }
    return "use: sole";
  }

 private:
  struct Reading {
    double seconds;
    double joules;
    double others_time;
  };

  /// Work is listed when it finishes, so it claims the readings back to when it must have begun.
  double read(double now) override {
    const GpuTime gained = clients_.advance();
    const Reading latest{now, channel_.advance(model_.sample()),
                         unclaimed_.back().others_time + gained.others};
    const double begun = now - (gained.ours > 0 ? gained.ours + step_seconds : kLongestWorkSeconds);
    while (unclaimed_.size() > 1 && unclaimed_[1].seconds <= begun) unclaimed_.pop_front();
    if (gained.ours > 0) {
      joules_ += latest.joules - unclaimed_.front().joules;
      unvouched_.ours += gained.ours;
      unvouched_.others += latest.others_time - unclaimed_.front().others_time;
      unclaimed_.clear();
    }
    unclaimed_.push_back(latest);
    return joules_;
  }

  EnergyModel model_;
  PartTotal channel_;
  GpuClients clients_;
  std::deque<Reading> unclaimed_;  // Never empty.
  double joules_ = 0;
  double vouched_joules_ = 0;
  GpuTime unvouched_;
};

}  // namespace
}  // namespace apple

std::unique_ptr<Source> open_apple_gpu(Clock& clock) {
  return std::make_unique<apple::OwnGpu>(clock);
}

}  // namespace twiddle::energy
