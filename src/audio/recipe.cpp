#include "audio/recipe.h"

#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"
#include "fft/roots.h"

namespace twiddle::audio {
namespace {

constexpr Index kMostFftPoints = Index{1} << 16;
constexpr Index kMostMels = Index{1} << 12;
constexpr Index kMostSamples = Index{1} << 48;

/// The fewest samples that give one frame and, to reflect, more than the padding.
Index shortest_clip(const Recipe& recipe) {
  const Index one_frame = recipe.n_fft % 2 + (recipe.drop_last_frame ? recipe.hop_length : 0);
  return std::max(one_frame, recipe.pad_mode == PadMode::reflect ? recipe.n_fft / 2 + 1 : 1);
}

}  // namespace

Recipe whisper(Index n_mels) { return {.n_mels = n_mels}; }

std::vector<std::string> preset_names() { return {"whisper"}; }

Recipe preset(std::string_view name) {
  if (name == "whisper") return whisper();
  reject("preset is {}; expected one of: {}", quote(name), fmt::join(preset_names(), ", "));
}

void validate(const Recipe& recipe) {
  constexpr Index kMostInt = std::numeric_limits<int>::max();
  require_in_range("sample_rate", recipe.sample_rate, 1, kMostInt);
  require_in_range("n_fft", recipe.n_fft, 2, kMostFftPoints);
  require_in_range("win_length", recipe.win_length.value_or(recipe.n_fft), 2, recipe.n_fft);
  require_in_range("hop_length", recipe.hop_length, 1, kMostInt);
  require_in_range("n_mels", recipe.n_mels, 1, kMostMels);
  if (recipe.pad_to)
    require_in_range("pad_to", *recipe.pad_to, shortest_clip(recipe), kMostSamples);
  const double fmax = top_frequency(recipe);
  require(fmax > 0 && fmax <= kMostInt, "fmax is {}; expected a frequency above 0 Hz", fmax);
  require(recipe.fmin >= 0 && recipe.fmin < fmax, "fmin is {}; expected 0 or more, below fmax ({})",
          recipe.fmin, fmax);
  require(recipe.amin >= 1e-37 && recipe.amin <= 1e37, "amin is {}; expected 1e-37 to 1e37",
          recipe.amin);
}

double top_frequency(const Recipe& recipe) {
  return recipe.fmax.value_or(static_cast<double>(recipe.sample_rate) / 2);
}

std::vector<double> make_window(const Recipe& recipe) {
  const Index length = recipe.win_length.value_or(recipe.n_fft);
  std::vector<double> window(recipe.n_fft, 0.0);
  for (Index i = 0; i < length; ++i) {
    const double sine = fft::unit_root<double>(i, 2 * length).im;
    window[(recipe.n_fft - length) / 2 + i] = sine * sine;
  }
  return window;
}

Framing frame_clip(const Recipe& recipe, Index samples) {
  require_in_range("the number of samples", samples, 0, kMostSamples);
  const Index length = recipe.pad_to.value_or(samples);
  require(length >= shortest_clip(recipe),
          "the clip is too short: it has {} samples; expected at least {} at {} Hz", length,
          shortest_clip(recipe), recipe.sample_rate);
  const Index padding = recipe.n_fft / 2;
  const Index hops = (length + 2 * padding - recipe.n_fft) / recipe.hop_length;
  return {.recorded = std::min(samples, length),
          .length = length,
          .padding = padding,
          .frames = recipe.drop_last_frame ? hops : hops + 1};
}

}  // namespace twiddle::audio
