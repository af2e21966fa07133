#include <cmath>

#include "audio/mel_bank.h"
#include "core/thread_count.h"
#include "measure/case.h"
#include "measure/reference.h"
#include "measure/timing.h"

namespace twiddle::measure {
namespace {

constexpr Index kClipSamples = 480000;

/// The window, the usual 2.5 n log2 n for a real FFT, the power and the sparse mel bank.
double flops_per_frame(const audio::Recipe& recipe) {
  const auto n = static_cast<double>(recipe.n_fft);
  double flops = n + 2.5 * n * std::log2(n) + 3 * (n / 2 + 1);
  for (const audio::MelFilter& filter : audio::make_mel_bank(recipe)) {
    flops += 2 * static_cast<double>(filter.weights.size());
  }
  return flops;
}

/// The largest absolute error in the batch's last clip, or NaN.
double mel_error(const audio::Recipe& recipe, const View<float>& samples,
                 const View<float>& features) {
  const Index last = samples.shape()[0] - 1;
  const float* actual = &features(last, 0, 0);
  double worst = 0;
  for (const double expected :
       reference_log_mel(recipe, {&samples(last, 0), &samples(last, 0) + samples.shape()[1]})) {
    const double error = std::abs(*actual++ - expected);
    if (std::isnan(error)) return error;
    worst = std::max(worst, error);
  }
  return worst;
}

Trial prepare(const audio::Recipe& recipe, const Shape& shape, Index seed, Device device) {
  const Array<float> samples(shape);
  fill_random<float>({samples.data(), samples.data() + samples.size()}, seed);
  const Stopwatch planning;
  const audio::LogMel mel(recipe, device);
  const double plan_ms = planning.ms();
  const Array<float> source = to_device(samples, device);
  const Array<float> features(mel.output_shape(samples.shape()), device);
  const auto workspace =
      std::make_shared<Workspace>(mel.workspace_bytes(samples.shape(), kMaxThreads), device);
  return {.plan_ms = plan_ms,
          .run =
              [=](int threads) {
                mel.run(source, features, {.threads = threads, .workspace = workspace.get()});
              },
          .error = [=] { return mel_error(recipe, samples, to_device(features, Device::cpu())); }};
}

}  // namespace

Case mel_case(Index n_fft, const Shape& samples, Index seed) {
  const audio::Recipe recipe{.n_fft = n_fft};
  const Index frames = audio::LogMel(recipe).frames(samples[1]);
  Row row;
  row.kernel = "mel";
  row.n_fft = n_fft;
  row.batch = samples[0];
  row.shape = {samples[0], samples[1]};
  row.dtype = "float32";
  const auto clips = static_cast<double>(samples[0]);
  return {.row = row,
          .flops = clips * static_cast<double>(frames) * flops_per_frame(recipe),
          .bytes = clips * sizeof(float) * static_cast<double>(samples[1] + recipe.n_mels * frames),
          .most_error = 1e-4,
          .prepare = std::bind_front(prepare, recipe, samples, seed)};
}

std::vector<Case> mel_cases(const BenchOptions& options) {
  std::vector<Case> cases;
  for (const Index n_fft : given_or(options.n_fft, {400})) {
    for (const Index batch : given_or(options.batch, {1, 16}))
      cases.push_back(mel_case(n_fft, {batch, kClipSamples}, options.seed));
  }
  return cases;
}

}  // namespace twiddle::measure
