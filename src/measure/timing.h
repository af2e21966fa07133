#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "twiddle/shape.h"

namespace twiddle::measure {

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Timing {
  double ms;      ///< The median time of a call.
  double spread;  ///< The interquartile range over the median.
};

/// Makes `calls` calls, and returns the milliseconds that they took.
using Contender = std::function<double(Index calls)>;

/// Times a call by the host's clock.
Contender on_host_clock(std::function<void()> call);

/// Takes `iters` samples of each contender, in turn, so that a noisy machine slows them all alike.
/// A sample is the mean of enough calls to last a few milliseconds.
std::vector<Timing> time_alternately(const std::vector<Contender>& contenders, Index iters,
                                     Index warmup);

}  // namespace twiddle::measure
