#include "measure/reference.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "audio/mel_bank.h"
#include "audio/recipe.h"
#include "core/integer.h"

namespace twiddle::measure {
namespace {

using Complex = std::complex<double>;

class Dft {
 public:
  explicit Dft(Index length) : roots_(length), parts_(length) {
    for (Index k = 0; k < length; ++k) {
      roots_[k] = std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length));
    }
  }

  /// Writes the DFT of in[0], in[stride], and so on, which are length / stride points.
  void operator()(const Complex* in, Complex* out, Index stride = 1) {
    const Index n = std::ssize(roots_) / stride;
    if (n == 1) {
      *out = *in;
      return;
    }
    const Index radix = smallest_factor(n);
    const Index part = n / radix;
    for (Index j = 0; j < radix; ++j) (*this)(in + j * stride, out + j * part, stride * radix);
    std::copy_n(out, n, parts_.begin());
    std::fill_n(out, n, 0);
    for (Index j = 0; j < radix; ++j) {
      for (Index k = 0, turn = 0; k < n; ++k, turn += turn + j < n ? j : j - n) {
        out[k] += parts_[j * part + k % part] * roots_[turn * stride];
      }
    }
  }

 private:
  std::vector<Complex> roots_;
  std::vector<Complex> parts_;
};

/// Both axes of a matrix of `rows`.
std::vector<Complex> dft_2d(std::vector<Complex> values, Index rows) {
  const Index columns = std::ssize(values) / rows;
  for (const auto& [lines, length] : {std::pair{rows, columns}, {columns, rows}}) {
    Dft dft(length);
    std::vector<Complex> bins(length);
    std::vector<Complex> transposed(values.size());
    for (Index line = 0; line < lines; ++line) {
      dft(&values[line * length], bins.data());
      for (Index k = 0; k < length; ++k) transposed[k * lines + line] = bins[k];
    }
    values = transposed;
  }
  return values;
}

/// The derivative along x or y, on the grid.
std::vector<Complex> derivative(const spectral::Grid& grid, std::span<const Complex> modes,
                                bool along_x) {
  const Index ny = grid.y.points;
  const Index nx = grid.x.points;
  std::vector<Complex> conjugates(ny * nx);  // So that a forward transform inverts.
  for (Index y = 0; y < grid.y.modes; ++y) {
    for (Index x = 0; x < nx; ++x) {
      if (!grid.y.keeps(y) || !grid.x.keeps(x)) continue;
      const spectral::GridAxis& axis = along_x ? grid.x : grid.y;
      const double k = static_cast<double>(axis.slope(along_x ? x : y)) * axis.lowest_wave_number();
      const double copies = grid.y.real && y != 0 && 2 * y != ny ? 2 : 1;
      conjugates[y * nx + x] =
          std::conj(Complex(0, k) * modes[y * nx + x]) * copies / grid.points();
    }
  }
  std::vector<Complex> values = dft_2d(conjugates, ny);
  for (Complex& value : values) value = grid.y.real ? value.real() : std::conj(value);
  return values;
}

}  // namespace

std::vector<Complex> reference_bracket(const spectral::Grid& grid, std::span<const Complex> phi,
                                       std::span<const Complex> g) {
  const std::vector<Complex> phi_y = derivative(grid, phi, false);
  const std::vector<Complex> g_x = derivative(grid, g, true);
  const std::vector<Complex> g_y = derivative(grid, g, false);
  std::vector<Complex> product = derivative(grid, phi, true);
  for (std::size_t i = 0; i < product.size(); ++i)
    product[i] = product[i] * g_y[i] - phi_y[i] * g_x[i];
  std::vector<Complex> modes = dft_2d(product, grid.y.points);
  modes.resize(g.size());
  for (Index i = 0; i < std::ssize(modes); ++i) {
    if (!grid.y.keeps(i / grid.x.points) || !grid.x.keeps(i % grid.x.points)) modes[i] = 0;
  }
  return modes;
}

std::vector<Complex> reference_dft(std::span<const Complex> signal) {
  std::vector<Complex> spectrum(signal.size());
  Dft dft(std::ssize(signal));
  dft(signal.data(), spectrum.data());
  return spectrum;
}

std::vector<double> reference_log_mel(const audio::Recipe& recipe, std::span<const float> samples) {
  const audio::Framing framing = audio::frame_clip(recipe, std::ssize(samples));
  const std::vector<double> window = audio::make_frame_rule(recipe).window;
  const std::vector<audio::MelFilter> bank = audio::make_mel_bank(recipe);
  std::vector<double> features(recipe.n_mels * framing.frames);
  Dft dft(recipe.n_fft);
  std::vector<Complex> frame(recipe.n_fft);
  std::vector<Complex> spectrum(recipe.n_fft);
  for (Index t = 0; t < framing.frames; ++t) {
    for (Index i = 0; i < recipe.n_fft; ++i) {
      const Index at = std::abs(t * recipe.hop_length + framing.start + i);
      frame[i] = window[i] * samples[std::min(at, 2 * (framing.length - 1) - at)];
    }
    dft(frame.data(), spectrum.data());
    for (Index band = 0; band < recipe.n_mels; ++band) {
      double power = 0;
      Index bin = bank[band].first_bin;
      for (const double weight : bank[band].weights) power += weight * std::norm(spectrum[bin++]);
      features[band * framing.frames + t] = std::log10(std::max(power, recipe.amin));
    }
  }
  const double floor = std::ranges::max(features) - 8;
  for (double& x : features) x = (std::max(x, floor) + 4) / 4;
  return features;
}

}  // namespace twiddle::measure
