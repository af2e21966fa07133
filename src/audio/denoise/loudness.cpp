#include "audio/denoise/loudness.h"

#include <algorithm>
#include <cmath>

#include "core/check.h"

namespace twiddle::audio {
namespace {

constexpr long kLevelsPerDecibel = 2;

long level_of(double energy) { return std::lround(kLevelsPerDecibel * 10 * std::log10(energy)); }

}  // namespace

std::optional<long> Loudness::add(double energy) {
  has_finite_frame_ |= std::isfinite(energy);
  if (energy == 0 || !std::isfinite(energy)) return std::nullopt;
  ++levels_[level_of(energy)];
  return level_of(energy);
}

std::map<long, double> Loudness::weights_of_noise(Index samples) {
  require_frame("the noise", samples);
  require(has_finite_frame_, "every frame of the noise has a NaN or an infinity");
  return weights_of_quietest(1);
}

std::map<long, double> Loudness::weights_of_pauses(Index samples) {
  require_frame("the clip", samples);
  if (!levels_.empty()) drop_silence_and_fades();
  return weights_of_quietest(0.1);
}

void Loudness::require_frame(std::string_view name, Index samples) const {
  require(samples >= n_fft_, "{} is too short: it has {} samples; expected at least {}", name,
          samples, n_fft_);
}

Index Loudness::frames_between(long lowest, long end) const {
  Index frames = 0;
  for (auto at = levels_.lower_bound(lowest); at != levels_.lower_bound(end); ++at)
    frames += at->second;
  return frames;
}

/// Silence may hold dither, which is below one step of 16 bits and far below the loudest frame.
/// Steady noise then shows as the lowest crowd of frames, where a fade spreads its own thinly.
void Loudness::drop_silence_and_fades() {
  constexpr double kStep = 0x1p-15;
  constexpr long kFarBelow = 50 * kLevelsPerDecibel;
  constexpr long kCrowdWidth = 3 * kLevelsPerDecibel;
  constexpr Index kCrowdPercent = 3;
  const double hann_energy = 0.375 * static_cast<double>(n_fft_);
  const Index bins = n_fft_ / 2 + 1;
  const long one_step = level_of(kStep * kStep * hann_energy * static_cast<double>(bins));
  const long loudest = levels_.rbegin()->first;
  const long audible = std::min(one_step, loudest - kFarBelow);

  const Index frames = frames_between(audible, loudest + 1);
  const auto first_audible = levels_.lower_bound(audible);
  const auto crowd = std::find_if(first_audible, levels_.end(), [&](const auto& level) {
    return 100 * frames_between(level.first, level.first + kCrowdWidth) >= kCrowdPercent * frames;
  });
  levels_.erase(levels_.begin(), crowd == levels_.end() ? first_audible : crowd);
}

std::map<long, double> Loudness::weights_of_quietest(double share) const {
  double wanted = 0;
  for (const auto& [level, frames] : levels_) wanted += share * static_cast<double>(frames);

  std::map<long, double> weights;
  double left = wanted;
  for (const auto& [level, frames] : levels_) {
    const double taken = std::min(left, static_cast<double>(frames));
    weights[level] = taken / static_cast<double>(frames) / wanted;
    left -= taken;
  }
  return weights;
}

}  // namespace twiddle::audio
