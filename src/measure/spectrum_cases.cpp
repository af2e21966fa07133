// The STFT and Welch's method, on one clip.
#include <cmath>
#include <numbers>

#include "measure/case.h"
#include "measure/reference.h"

namespace twiddle::measure {
namespace {

constexpr Index kPoints = 512;
constexpr Index kHop = kPoints / 2;
constexpr Index kBins = kPoints / 2 + 1;

/// It repeats every hop, so each frame has the spectrum of the first, and so has their mean.
Array<float> make_clip(Index length) {
  const Array<float> samples({length});
  fill_random<float>({samples.data(), kHop}, 0);
  for (Index i = kHop; i < length; ++i) samples(i) = samples(i - kHop);
  return samples;
}

std::vector<std::complex<double>> exact_spectrum(const Array<float>& samples) {
  std::vector<std::complex<double>> frame(kPoints);
  for (Index i = 0; i < kPoints; ++i)
    frame[i] =
        samples(i) * std::pow(std::sin(std::numbers::pi * static_cast<double>(i) / kPoints), 2);
  return reference_dft(frame);
}

Trial prepare_stft(Index length, Device device) {
  const audio::Stft<float> stft({.n_fft = kPoints, .hop_length = kHop, .center = false}, device);
  const Array<float> samples = make_clip(length);
  const Index frames = stft.frames(length);
  const Array<std::complex<float>> spectra({frames, kBins}, device);
  return {.run =
              [=, source = to_device(samples, device)](int threads) {
                stft.run(source, {spectra.data(), {kBins, frames}, {1, kBins}, device},
                         {.threads = threads});
              },
          .error =
              [=] {
                const Array<std::complex<float>> actual = to_device(spectra, Device::cpu());
                const std::vector<std::complex<double>> exact = exact_spectrum(samples);
                RelativeError error;
                for (Index k = 0; k < kBins; ++k) error.add(actual(frames - 1, k), exact[k]);
                return error.value();
              }};
}

Trial prepare_welch(Index length, Device device) {
  const audio::Welch<float> welch({.nperseg = kPoints, .detrend = audio::Detrend::none}, device);
  const Array<float> samples = make_clip(length);
  const Array<float> power({kBins}, device);
  return {.run = [=, source = to_device(samples, device)](
                     int threads) { welch.run(source, power, {.threads = threads}); },
          .error =
              [=] {
                constexpr double kHannEnergy = 0.375 * kPoints;
                const Array<float> actual = to_device(power, Device::cpu());
                const std::vector<std::complex<double>> exact = exact_spectrum(samples);
                RelativeError error;
                for (Index k = 1; k < kBins - 1; ++k)
                  error.add(actual(k), 2 * std::norm(exact[k]) / kHannEnergy);
                return error.value();
              }};
}

Case make_case(Trial (*prepare)(Index, Device), Index length) {
  const auto samples = static_cast<double>(length);
  return {.row = {},
          .flops = samples / kHop * 2.5 * kPoints * std::log2(kPoints),
          .bytes = samples * sizeof(float),
          .most_error = 1e-5,
          .prepare = std::bind_front(prepare, length)};
}

}  // namespace

Case stft_case(Index samples) { return make_case(prepare_stft, samples); }
Case welch_case(Index samples) { return make_case(prepare_welch, samples); }

}  // namespace twiddle::measure
