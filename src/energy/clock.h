#pragma once

#include <functional>
#include <memory>

namespace twiddle::energy {

/// Time in seconds. Tests have one whose every reading is known.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual double now() = 0;
  virtual void sleep(double seconds) = 0;
  /// Calls `tick` every `period`, beside whatever the caller does, until the result is dropped.
  virtual std::shared_ptr<void> repeat(double period, std::function<void()> tick) = 0;
};

Clock& steady_clock();

}  // namespace twiddle::energy
