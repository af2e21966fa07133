#pragma once

#include <memory>
#include <span>
#include <vector>

#include <soxr.h>

#include "twiddle/shape.h"

namespace twiddle::io {

/// Changes a mono stream's sample rate, at soxr's high quality.
class Resampler {
 public:
  Resampler(Index from_hz, Index to_hz);

  /// Appends the samples that `input` completes.
  void push(std::span<const float> input, std::vector<float>& output);
  /// Appends those that the filter still holds.
  void finish(std::vector<float>& output) { push({}, output); }

 private:
  std::unique_ptr<soxr, void (*)(soxr_t)> stream_{nullptr, soxr_delete};
};

}  // namespace twiddle::io
