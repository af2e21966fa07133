#pragma once

#include <memory>
#include <string>
#include <vector>

#include "audio/mel_bank.h"
#include "audio/recipe.h"

namespace twiddle::audio {

/// A log-mel plan on one device. `LogMel` checks every argument before it calls one.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual void run(const View<const float>& samples, const View<float>& features,
                   const RunOptions& options) const = 0;
  virtual Index workspace_bytes(const Shape& samples, int threads) const = 0;
  virtual std::string schedule() const = 0;
};

std::unique_ptr<Backend> make_cpu_backend(const Recipe& recipe, const std::vector<MelFilter>& bank);

std::unique_ptr<Backend> make_gpu_backend(const Recipe& recipe, const std::vector<MelFilter>& bank,
                                          Device device);

}  // namespace twiddle::audio
