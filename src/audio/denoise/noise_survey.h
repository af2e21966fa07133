#pragma once

#include <map>

#include "audio/denoise/loudness.h"
#include "audio/denoise/spectrum_blocks.h"

namespace twiddle::audio {

/// Sums the power of frames by their loudness, so that the quietest can be had at the end.
class NoiseSurvey {
 public:
  explicit NoiseSurvey(double fs, const Transform& transform = {}) : spectra_(fs, transform) {}

  void push(std::span<const float> chunk);
  /// Either ends the survey with each bin's mean power, leaving out frames that are zeros or NaN.
  /// It throws if there was not one frame.
  std::vector<float> mean_of_noise();
  /// For a signal with noise in it: the mean over its quietest tenth, above any silence or fade.
  std::vector<float> mean_of_pauses();

 private:
  void add(std::span<const SpectrumBlocks::Bin> spectra);
  std::vector<float> mean_by(std::map<long, double> (Loudness::*weights_of)(Index));

  SpectrumBlocks spectra_;
  Loudness loudness_{spectra_.n_fft()};
  std::map<long, std::vector<double>> sums_;  // By level.
  Index samples_ = 0;
};

}  // namespace twiddle::audio
