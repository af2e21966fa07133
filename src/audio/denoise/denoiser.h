// Denoising a signal that arrives in chunks, in bounded memory.
#pragma once

#include "audio/denoise/spectrum_blocks.h"

namespace twiddle::audio {

class Denoiser {
 public:
  /// The weight of the last frame's result in the estimate of the clean power.
  static constexpr float kMemory = 0.93F;
  /// A floor under the signal-to-noise ratio, which leaves hiss to mask any stray tones.
  static constexpr float kLeastRatio = 0.02F;
  using Sink = FunctionRef<void(std::span<const float>)>;

  Denoiser(double fs, std::vector<float> noise_power, const Transform& transform = {});

  /// Between them, these give `sink` as many samples as were pushed.
  void push(std::span<const float> chunk, Sink sink);
  void finish(Sink sink);

 private:
  void apply_gains(std::span<const SpectrumBlocks::Bin> spectra);
  void filter(std::span<const SpectrumBlocks::Bin> spectra, Sink sink);

  SpectrumBlocks spectra_;
  Istft<float> istft_;
  std::vector<float> noise_power_;
  std::vector<float> clean_power_;  // Of the latest frame.
  std::vector<SpectrumBlocks::Bin> filtered_;
  std::vector<float> samples_;
  Index owed_ = 0;
};

}  // namespace twiddle::audio
