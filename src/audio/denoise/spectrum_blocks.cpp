#include "audio/denoise/spectrum_blocks.h"

#include <bit>
#include <cmath>

#include "core/check.h"

namespace twiddle::audio {
namespace {

constexpr double kShortestFrameSeconds = 0.032;

}  // namespace

StftOptions denoising_frames(double fs, const Transform& transform) {
  require(fs >= 1 && fs <= 1e9, "fs is {}; expected a rate from 1 to 1e9", fs);
  const auto samples = static_cast<std::uint64_t>(std::ceil(fs * kShortestFrameSeconds));
  return {.n_fft = std::clamp<Index>(std::bit_ceil(samples), 64, 8192),
          .center = false,
          .transform = transform};
}

SpectrumBlocks::SpectrumBlocks(double fs, const Transform& transform)
    : options_(denoising_frames(fs, transform)),
      stft_(options_),
      blocks_(n_fft(), hop_length(), kBlockFrames),
      spectra_(kBlockFrames * bins()) {}

void SpectrumBlocks::push(std::span<const float> chunk, Take take) {
  blocks_.push(chunk, [&](auto samples, Index frames) { transform(samples, frames, take); });
}

void SpectrumBlocks::flush(Take take) {
  blocks_.flush([&](auto samples, Index frames) { transform(samples, frames, take); });
}

void SpectrumBlocks::transform(std::span<const float> samples, Index frames, Take take) {
  stft_.run(samples, {spectra_.data(), {bins(), frames}, {1, bins()}}, {.threads = 1});
  take(std::span(spectra_).first(frames * bins()));
}

}  // namespace twiddle::audio
