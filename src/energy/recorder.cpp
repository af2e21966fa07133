#include "energy/recorder.h"

#include <algorithm>

#include "core/os.h"

namespace twiddle::energy {

Recorder::Recorder(std::vector<Channel> channels, Clock& clock, double period, bool keeps_steps)
    : clock_(clock),
      keeps_steps_(keeps_steps),
      asleep_at_start_(os::seconds_asleep()),
      channels_(std::move(channels)),
      steps_(channels_.size()) {
  if (std::ranges::any_of(channels_,
                          [](const Channel& channel) { return channel.source != nullptr; }))
    polling_ = clock.repeat(period, [this] { poll(); });
}

/// The lock must be held.
template <class Work>
void Recorder::attempt(std::size_t channel, const Work& work) {
  Channel& own = channels_[channel];
  try {
    if (!own.status.refusal) work(*own.source);
  } catch (const Refused& error) {
    own.status = refused(own.status, error.refusal(), error.what());
  }
}

Figure Recorder::status(std::size_t channel) const {
  const std::scoped_lock lock(mutex_);
  return channels_[channel].status;
}

void Recorder::poll() {
  const std::scoped_lock lock(mutex_);
  for (std::size_t channel = 0; channel < size(); ++channel) {
    attempt(channel, [&](Source& source) {
      std::vector<Step>& steps = steps_[channel];
      const double joules = source.joules();
      if (joules == (steps.empty() ? 0 : steps.back().joules)) return;
      if (!keeps_steps_) steps.clear();
      steps.push_back({clock_.now(), joules});
    });
  }
}

/// Polling goes on meanwhile, since the wait may be long.
void Recorder::finish_work() {
  for (std::size_t channel = 0; channel < size(); ++channel) {
    try {
      if (source(channel) != nullptr) source(channel)->finish_work();
    } catch (const Refused& error) {
      const std::scoped_lock lock(mutex_);
      channels_[channel].status = refused(channels_[channel].status, error.refusal(), error.what());
    }
  }
}

Figure Recorder::vouch(std::size_t channel) {
  const std::scoped_lock lock(mutex_);
  attempt(channel, [&](Source& source) {
    // Waking resets a counter, which would pass for a wrap.
    if (os::seconds_asleep() - asleep_at_start_ > 1)
      refuse(Refusal::read_failed, "the machine was suspended");
    channels_[channel].status.method = source.vouch();
    channels_[channel].status.scope = source.description.scope;
  });
  return channels_[channel].status;
}

double Recorder::joules(std::size_t channel) const {
  const std::scoped_lock lock(mutex_);
  return steps_[channel].empty() ? 0 : steps_[channel].back().joules;
}

std::vector<Step> Recorder::steps(std::size_t channel, double first, double last) const {
  const std::scoped_lock lock(mutex_);
  const std::vector<Step>& all = steps_[channel];
  const auto begin = std::ranges::upper_bound(all, first, {}, &Step::seconds);
  return {begin, std::max(begin, std::ranges::upper_bound(all, last, {}, &Step::seconds))};
}

}  // namespace twiddle::energy
