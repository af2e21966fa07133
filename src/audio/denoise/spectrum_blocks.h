#pragma once

#include "audio/frames/blocks.h"
#include "twiddle/audio/stft.h"

namespace twiddle::audio {

StftOptions denoising_frames(double fs, const Transform& transform);

/// The spectra of a signal's frames at one sample rate, a block at a time.
class SpectrumBlocks {
 public:
  /// The frames that cover each sample.
  static constexpr Index kOverlap = 4;
  static constexpr Index kBlockFrames = 61;
  using Bin = std::complex<float>;
  using Take = FunctionRef<void(std::span<const Bin> frames_by_bins)>;

  SpectrumBlocks(double fs, const Transform& transform);

  void push(std::span<const float> chunk, Take take);
  void flush(Take take);

  const StftOptions& options() const { return options_; }
  Index n_fft() const { return options_.n_fft; }
  Index hop_length() const { return n_fft() / kOverlap; }
  Index bins() const { return n_fft() / 2 + 1; }

 private:
  void transform(std::span<const float> samples, Index frames, Take take);

  StftOptions options_;
  Stft<float> stft_;
  Blocks blocks_;
  std::vector<Bin> spectra_;
};

inline float power_of(SpectrumBlocks::Bin bin) {
  return bin.real() * bin.real() + bin.imag() * bin.imag();
}

}  // namespace twiddle::audio
