// Polls some devices' meters, and notes when each total moves.
#pragma once

#include <mutex>
#include <vector>

#include "energy/channel.h"

namespace twiddle::energy {

/// When a total was first seen to have this value.
struct Step {
  double seconds;
  double joules;
};

class Recorder {
 public:
  /// Polls every `period`. Without `keeps_steps`, a channel has only its latest.
  Recorder(std::vector<Channel> channels, Clock& clock, double period, bool keeps_steps);

  std::size_t size() const { return channels_.size(); }
  Device device(std::size_t channel) const { return channels_[channel].device; }
  bool exists(std::size_t channel) const { return channels_[channel].exists; }
  /// Null if it could not be opened. Only its constant members are for the caller.
  const Source* source(std::size_t channel) const { return channels_[channel].source.get(); }
  Figure status(std::size_t channel) const;

  /// Reads them all now.
  void poll();
  void finish_work();
  /// The status, with a method or a refusal from `Source::vouch`.
  Figure vouch(std::size_t channel);

  double joules(std::size_t channel) const;
  /// Those from `first` to `last` seconds.
  std::vector<Step> steps(std::size_t channel, double first, double last) const;

 private:
  template <class Work>
  void attempt(std::size_t channel, const Work& work);

  Clock& clock_;
  bool keeps_steps_;
  double asleep_at_start_;
  mutable std::mutex mutex_;
  std::vector<Channel> channels_;
  std::vector<std::vector<Step>> steps_;
  std::shared_ptr<void> polling_;
};

}  // namespace twiddle::energy
