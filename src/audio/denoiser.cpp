#include "audio/denoiser.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/check.h"

namespace twiddle::audio {
namespace {

using Bin = SpectrumBlocks::Bin;

constexpr double kShortestFrameSeconds = 0.032;
constexpr long kLevelsPerDecibel = 2;
/// The weight of the last frame's result in the estimate of the clean power.
constexpr float kMemory = 0.93F;
/// A floor under the signal-to-noise ratio, which leaves hiss to mask any stray tones.
constexpr float kLeastRatio = 0.02F;

StftOptions frames_at(double fs, const Transform& transform) {
  require(fs >= 1 && fs <= 1e9, "fs is {}; expected a rate from 1 to 1e9", fs);
  const auto samples = static_cast<std::uint64_t>(std::ceil(fs * kShortestFrameSeconds));
  return {.n_fft = std::clamp<Index>(std::bit_ceil(samples), 64, 8192),
          .center = false,
          .transform = transform};
}

long level_of(double energy) { return std::lround(kLevelsPerDecibel * 10 * std::log10(energy)); }

float power_of(Bin bin) { return bin.real() * bin.real() + bin.imag() * bin.imag(); }

}  // namespace

SpectrumBlocks::SpectrumBlocks(double fs, const Transform& transform)
    : options_(frames_at(fs, transform)),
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

void NoiseSurvey::push(std::span<const float> chunk) {
  samples_ += std::ssize(chunk);
  spectra_.push(chunk, [this](auto spectra) { add(spectra); });
}

void NoiseSurvey::add(std::span<const Bin> spectra) {
  const Index bins = spectra_.bins();
  for (; !spectra.empty(); spectra = spectra.subspan(bins)) {
    double energy = 0;
    for (const Bin bin : spectra.first(bins)) energy += power_of(bin);
    has_finite_frame_ |= std::isfinite(energy);
    if (energy == 0 || !std::isfinite(energy)) continue;
    Level& level = levels_[level_of(energy)];
    ++level.frames;
    level.sums.resize(bins);
    for (Index k = 0; k < bins; ++k) level.sums[k] += power_of(spectra[k]);
  }
}

std::vector<float> NoiseSurvey::mean_of_noise() {
  finish("the noise");
  require(has_finite_frame_, "every frame of the noise has a NaN or an infinity");
  return mean_of_quietest(1);
}

std::vector<float> NoiseSurvey::mean_of_pauses() {
  finish("the clip");
  if (!levels_.empty()) drop_silence_and_fades();
  return mean_of_quietest(0.1);
}

void NoiseSurvey::finish(std::string_view name) {
  require(samples_ >= spectra_.n_fft(), "{} is too short: it has {} samples; expected at least {}",
          name, samples_, spectra_.n_fft());
  spectra_.flush([this](auto spectra) { add(spectra); });
}

Index NoiseSurvey::frames_between(long lowest, long end) const {
  Index frames = 0;
  for (auto at = levels_.lower_bound(lowest); at != levels_.lower_bound(end); ++at)
    frames += at->second.frames;
  return frames;
}

/// Silence may hold dither, which is below one step of 16 bits and far below the loudest frame.
/// Steady noise then shows as the lowest crowd of frames, where a fade spreads its own thinly.
void NoiseSurvey::drop_silence_and_fades() {
  constexpr double kStep = 0x1p-15;
  constexpr long kFarBelow = 50 * kLevelsPerDecibel;
  constexpr long kCrowdWidth = 3 * kLevelsPerDecibel;
  constexpr Index kCrowdPercent = 3;
  const double hann_energy = 0.375 * static_cast<double>(spectra_.n_fft());
  const long one_step =
      level_of(kStep * kStep * hann_energy * static_cast<double>(spectra_.bins()));
  const long loudest = levels_.rbegin()->first;
  const long audible = std::min(one_step, loudest - kFarBelow);

  const Index frames = frames_between(audible, loudest + 1);
  const auto first_audible = levels_.lower_bound(audible);
  const auto crowd = std::find_if(first_audible, levels_.end(), [&](const auto& level) {
    return 100 * frames_between(level.first, level.first + kCrowdWidth) >= kCrowdPercent * frames;
  });
  levels_.erase(levels_.begin(), crowd == levels_.end() ? first_audible : crowd);
}

std::vector<float> NoiseSurvey::mean_of_quietest(double share) const {
  double wanted = 0;
  for (const auto& [loudness, level] : levels_) wanted += share * static_cast<double>(level.frames);

  std::vector<float> mean(spectra_.bins());
  double left = wanted;
  for (const auto& [loudness, level] : levels_) {
    const double taken = std::min(left, static_cast<double>(level.frames));
    const double weight = taken / static_cast<double>(level.frames) / wanted;
    for (Index k = 0; k < std::ssize(mean); ++k)
      mean[k] += static_cast<float>(weight * level.sums[k]);
    left -= taken;
  }
  return mean;
}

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
  const Index count = std::min(std::ssize(complete), owed_);
  owed_ -= count;
  sink(complete.first(count));
}

}  // namespace twiddle::audio
