#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "twiddle/shape.h"

namespace twiddle::audio {

/// Counts frames by their level, to tell which of them are the noise.
class Loudness {
 public:
  explicit Loudness(Index n_fft) : n_fft_(n_fft) {}

  /// Takes the sum of a frame's power, and gives its level. One that is zeros or NaN has none.
  std::optional<long> add(double energy);

  /// Either gives the weight of a frame of each level in the noise's mean, and throws if there was
  /// not one frame in those `samples`.
  std::map<long, double> weights_of_noise(Index samples);
  /// For a signal with noise in it: its quietest tenth, above any silence or fade.
  std::map<long, double> weights_of_pauses(Index samples);

 private:
  void require_frame(std::string_view name, Index samples) const;
  Index frames_between(long lowest, long end) const;
  void drop_silence_and_fades();
  std::map<long, double> weights_of_quietest(double share) const;

  Index n_fft_;
  std::map<long, Index> levels_;
  bool has_finite_frame_ = false;
};

}  // namespace twiddle::audio
