#include "reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace twiddle::test {
namespace {

/// Where the triangle of `band` starts, in hertz, for a bank from 0 to 8 kHz.
double corner(Index band, Index n_mels) {
  const double mel = (15 + 27 * std::log(8.0) / std::log(6.4)) * band / (n_mels + 1);
  return mel < 15 ? mel * 200 / 3 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

}  // namespace

std::vector<Exact> direct_dft(const std::vector<Exact>& signal) {
  const Index n = std::ssize(signal);
  std::vector<Exact> roots(n);
  // Where long double is only double, small angles and Kahan's sum keep the error near 1e-16.
  for (Index k = 0; k < n; ++k) {
    const Index quarters = (8 * k + n) / (2 * n);
    roots[k] = std::polar(1.0L, -std::numbers::pi_v<long double> / 2 * (4 * k - quarters * n) / n);
    for (Index i = 0; i < quarters; ++i) roots[k] = {roots[k].imag(), -roots[k].real()};
  }
  std::vector<Exact> spectrum(n);
  for (Index k = 0; k < n; ++k) {
    Exact lost = 0;
    for (Index j = 0, turn = 0; j < n; ++j, turn += turn + k < n ? k : k - n) {
      const Exact term = signal[j] * roots[turn] - lost;
      const Exact before = std::exchange(spectrum[k], spectrum[k] + term);
      lost = (spectrum[k] - before) - term;
    }
  }
  return spectrum;
}

std::vector<double> direct_log_mel(const audio::Recipe& recipe, std::span<const float> samples) {
  const Index n = recipe.n_fft;
  std::vector<double> clip(samples.begin(), samples.end());
  clip.resize(recipe.pad_to.value_or(std::ssize(clip)));
  std::vector<double> padded(clip.rend() - 1 - n / 2, clip.rend() - 1);
  padded.insert(padded.end(), clip.begin(), clip.end());
  padded.insert(padded.end(), clip.rbegin() + 1, clip.rbegin() + 1 + n / 2);

  const Index frames = (std::ssize(padded) - n) / recipe.hop_length;
  std::vector<double> features(recipe.n_mels * frames);
  for (Index t = 0; t < frames; ++t) {
    std::vector<Exact> frame(n);
    for (Index i = 0; i < n; ++i) {
      frame[i] =
          padded[t * recipe.hop_length + i] * (1 - std::cos(2 * std::numbers::pi * i / n)) / 2;
    }
    const std::vector<Exact> spectrum = direct_dft(frame);
    for (Index band = 0; band < recipe.n_mels; ++band) {
      const double low = corner(band, recipe.n_mels);
      const double middle = corner(band + 1, recipe.n_mels);
      const double high = corner(band + 2, recipe.n_mels);
      double power = 0;
      for (Index k = 0; k <= n / 2; ++k) {
        const double hz = 16000.0 * k / n;
        const double height = std::min((hz - low) / (middle - low), (high - hz) / (high - middle));
        power += std::max(height, 0.0) * 2 / (high - low) * std::norm(spectrum[k]);
      }
      features[band * frames + t] = std::log10(std::max(power, 1e-10));
    }
  }
  const double peak = std::ranges::max(features);
  for (double& value : features) value = (std::max(value, peak - 8) + 4) / 4;
  return features;
}

}  // namespace twiddle::test
