#include "audio/denoise/denoiser.h"

#include <cmath>
#include <limits>

namespace twiddle::audio {
namespace {

using Bin = SpectrumBlocks::Bin;

}  // namespace

/// Zeros before the signal give its first samples all their frames.
Denoiser::Denoiser(double fs, std::vector<float> noise_power, const Transform& transform)
    : spectra_(fs, transform),
      istft_(spectra_.options()),
      noise_power_(std::move(noise_power)),
      clean_power_(spectra_.bins()) {
  for (float& power : noise_power_) power = std::max(power, std::numeric_limits<float>::min());
  spectra_.push(std::vector<float>(spectra_.n_fft() - spectra_.hop_length()), [](auto) {});
}

void Denoiser::push(std::span<const float> chunk, Sink sink) {
  owed_ += std::ssize(chunk);
  spectra_.push(chunk, [&](auto spectra) { filter(spectra, sink); });
}

void Denoiser::finish(Sink sink) {
  const auto take = [&](auto spectra) { filter(spectra, sink); };
  spectra_.push(std::vector<float>(spectra_.n_fft()), take);
  spectra_.flush(take);
}

/// Ephraim and Malah's estimate of the clean power: mostly what the last frame was left with, and
/// partly what this one has above the noise.
void Denoiser::apply_gains(std::span<const Bin> spectra) {
  const Index bins = spectra_.bins();
  filtered_.resize(filtered_.size() + spectra.size());
  Bin* out = filtered_.data() + filtered_.size() - spectra.size();
  for (; !spectra.empty(); spectra = spectra.subspan(bins), out += bins) {
    for (Index k = 0; k < bins; ++k) {
      const float power = power_of(spectra[k]);
      const float noise = noise_power_[k];
      const float excess = 0.5F * (power - noise) + 0.5F * std::abs(power - noise);  // No branch.
      const float estimate =
          std::max(kMemory * clean_power_[k] + (1 - kMemory) * excess, kLeastRatio * noise);
      const float gain = estimate / (estimate + noise);
      const float clean = gain * gain * power;
      out[k] = spectra[k] * gain;
      clean_power_[k] = clean <= std::numeric_limits<float>::max() ? clean : 0;
    }
  }
}

/// A hop is complete with the frame that starts on it, so the last few frames stay for the next.
void Denoiser::filter(std::span<const Bin> spectra, Sink sink) {
  constexpr Index kKept = SpectrumBlocks::kOverlap - 1;
  apply_gains(spectra);
  const Index bins = spectra_.bins();
  const Index frames = std::ssize(filtered_) / bins;
  samples_.resize(frames * spectra_.hop_length());
  istft_.run({filtered_.data(), {bins, frames}, {1, bins}}, samples_, {.threads = 1});
  filtered_.erase(filtered_.begin(), filtered_.end() - kKept * bins);

  const auto complete = std::span<const float>(samples_).subspan(kKept * spectra_.hop_length());
  const Index count = std::min<Index>(std::ssize(complete), owed_);
  owed_ -= count;
  sink(complete.first(count));
}

}  // namespace twiddle::audio
