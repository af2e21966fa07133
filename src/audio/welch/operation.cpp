#include "audio/denoise/gpu/kernels.h"
#include "audio/frames/cases.h"
#include "audio/welch/gpu/average.h"
#include "twiddle/audio/welch.h"

namespace twiddle::audio {
namespace {

op::Trial prepare_welch(const PeriodicClip& clip, Device device) {
  const Stopwatch planning;
  const Welch<float> welch({.nperseg = clip.n_fft, .detrend = Detrend::none}, device);
  const double plan_ms = planning.ms();
  const Array<float> power({clip.n_fft / 2 + 1}, device);
  const auto run = [=, source = to_device(clip.samples, device)](int threads) {
    welch.run(source, power, {.threads = threads});
  };
  return {plan_ms, run, [=] {
            const double hann_energy = 0.375 * static_cast<double>(clip.n_fft);
            const Array<float> actual = to_device(power, Device::cpu());
            const std::vector<std::complex<double>> exact = clip.exact_spectrum();
            op::RelativeError error;
            for (Index k = 1; k < actual.size() - 1; ++k)
              error.add(actual(k), 2 * std::norm(exact[k]) / hann_energy);
            return error.value();
          }};
}

op::Kernels welch_kernels(const op::KernelRequest& request) {
  const FrameRule rule = example_rule(request.n_fft, 0, Detrend::constant);
  op::Kernels kernels = frame_kernels(rule, FrameOutput::power, request);
  kernels.insert(
      kernels.end(),
      {make_trend_kernel(rule, request.is_double), make_partial_sum_kernel(request.is_double),
       make_total_kernel(request.is_double), make_history_kernel(request.is_double),
       make_average_kernel(Average::mean, request.is_double),
       make_average_kernel(Average::median, request.is_double)});
  return kernels;
}

op::Kernels denoise_kernels(const op::KernelRequest& /*request*/) {
  return {make_energy_kernel(), make_noise_kernel(), make_gain_kernel()};
}

constexpr ClipCases kWelchCases{"welch", prepare_welch};

}  // namespace
}  // namespace twiddle::audio

namespace twiddle::op {

template <>
Operation describe<struct Welch>() {
  return {.name = "welch",
          .cases = [](const Sizes& sizes) { return audio::kWelchCases.cases(sizes); },
          .sweeps = [] { return audio::kWelchCases.sweeps(); },
          .gpu_jobs = {{"welch", audio::welch_kernels}, {"denoise", audio::denoise_kernels}}};
}

}  // namespace twiddle::op
