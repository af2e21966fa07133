#pragma once

#include "energy/source.h"

namespace twiddle::energy::apple {

/// Reading Apple's counters is itself work that they count, so it is done only so often.
class PacedSource : public Source {
 public:
  double joules() final {
    if (clock_.now() - read_at_ >= step_seconds) {
      read_at_ = clock_.now();
      joules_ = read(read_at_);
    }
    return joules_;
  }

 protected:
  explicit PacedSource(Clock& clock) : clock_(clock) { step_seconds = 0.02; }

 private:
  virtual double read(double now) = 0;

  Clock& clock_;
  double read_at_ = clock_.now();
  double joules_ = 0;
};

}  // namespace twiddle::energy::apple
