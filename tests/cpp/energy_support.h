#pragma once

#include <cmath>

#include "energy/clock.h"
#include "energy/figure.h"

namespace twiddle::test {

template <class Work>
std::optional<energy::Refusal> refusal_of(const Work& work) try {
  work();
  return std::nullopt;
} catch (const energy::Refused& error) {
  return error.refusal();
}

/// Time that passes only when a test says so, a millisecond at once.
class TickingClock : public energy::Clock {
 public:
  static constexpr double kTick = 1e-3;

  double now() override { return static_cast<double>(ticks_) * kTick; }
  std::shared_ptr<void> repeat(double period, std::function<void()> tick) override {
    period_ = std::lround(period / kTick);
    const auto kept = std::make_shared<std::function<void()>>(std::move(tick));
    poll_ = kept;
    return kept;
  }

 protected:
  Index ticks() const { return ticks_; }

  template <class Tick>
  void pass(double seconds, const Tick& tick) {
    for (Index left = std::lround(seconds / kTick); left > 0; --left) {
      ++ticks_;
      tick();
      if (const auto poll = poll_.lock(); poll && ticks_ % period_ == 0) (*poll)();
    }
  }

 private:
  Index ticks_ = 0;
  Index period_ = 1;
  std::weak_ptr<std::function<void()>> poll_;
};

}  // namespace twiddle::test
