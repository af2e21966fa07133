// Denoising a signal that arrives in chunks, in bounded memory.
#pragma once

#include <map>

#include "audio/blocks.h"
#include "twiddle/audio/stft.h"

namespace twiddle::audio {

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
  struct Level {
    Index frames = 0;
    std::vector<double> sums;
  };

  void add(std::span<const SpectrumBlocks::Bin> spectra);
  void finish(std::string_view name);
  Index frames_between(long lowest, long end) const;
  void drop_silence_and_fades();
  std::vector<float> mean_of_quietest(double share) const;

  SpectrumBlocks spectra_;
  std::map<long, Level> levels_;
  bool has_finite_frame_ = false;
  Index samples_ = 0;
};

class Denoiser {
 public:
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
