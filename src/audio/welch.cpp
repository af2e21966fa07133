#include "twiddle/audio/welch.h"

#include <cmath>
#include <mutex>

#include "audio/operands.h"
#include "audio/periodograms.h"

namespace twiddle::audio {
namespace {

/// The power that is left to scale goes into `scale`.
FrameRule make_frame_rule(const WelchOptions& options, PowerScale& scale) {
  const Index length = options.nperseg;
  const Index n_fft = options.nfft.value_or(length);
  const Index overlap = options.noverlap.value_or(length / 2);
  const Index given = std::ssize(options.window);
  require(options.fs > 0 && std::isfinite(options.fs), "fs is {}; expected a rate above 0",
          options.fs);
  require_in_range("nperseg", length, 1, kMostFramePoints);
  require_in_range("nfft", n_fft, length, kMostFramePoints);
  require_in_range("noverlap", overlap, length - kMostFramePoints, length - 1);
  require(given == 0 || given == length, "window has {} weights; expected nperseg, {}", given,
          length);

  std::vector<double> window = given > 0 ? options.window : hann_window(length);
  const bool is_density = options.scaling == Scaling::density;
  double sum = 0;
  for (const double weight : window) sum += is_density ? weight * weight : weight;
  const double norm = is_density ? std::sqrt(sum) : sum;
  require(norm != 0 && std::isfinite(norm),
          "window sums to {}; expected finite weights that do not", norm);
  scale = {is_density ? 1 / options.fs : 1, options.return_onesided};
  // Scaling the window keeps the sums within float's range, but would not scale a transform's bias.
  if (options.transform.spectrum) {
    scale.factor /= norm * norm;
  } else {
    for (double& weight : window) weight /= norm;
  }
  return {.hop_length = length - overlap,
          .frame_length = length,
          .detrend = options.detrend,
          .window = among_zeros(window, n_fft, false)};
}

}  // namespace

template <class T>
struct Welch<T>::State {
  /// Few calls need it beside a fused back end, and on a GPU it costs a compile.
  const StftBackend<T>& stft() const {
    std::call_once(has_stft, [&] { lazy_stft = make_stft_backend<T>(rule, placement.device); });
    return *lazy_stft;
  }

  WelchOptions options;
  FrameRule rule;
  PowerScale scale;
  Placement placement;
  std::unique_ptr<PowerBackend<T>> fused;
  mutable std::once_flag has_stft;
  mutable std::unique_ptr<StftBackend<T>> lazy_stft;
};

template <class T>
Welch<T>::Welch(const WelchOptions& options, const DevicePreference& device) {
  auto state = std::make_shared<State>();
  state->options = options;
  state->rule = with_stand_in(make_frame_rule(options, state->scale), options.transform.spectrum,
                              std::is_same_v<T, double>);
  state->placement = place(device, [&](Device candidate) {
    const bool is_long = candidate.is_cpu() && state->rule.n_fft() > kLongestInLanes;
    if (is_long || options.average == Average::median) {
      state->placement.device = candidate;
      state->stft();
    } else {
      state->fused = candidate.is_cpu() ? make_cpu_power<T>(state->rule)
                                        : make_gpu_power<T>(state->rule, candidate);
    }
  });
  state_ = std::move(state);
}

template <class T>
Array<T> Welch<T>::operator()(const View<const T>& samples, const RunOptions& options) const {
  Array<T> power(output_shape(samples.shape()), samples.device());
  run(samples, power, options);
  return power;
}

template <class T>
void Welch<T>::run(const View<const T>& samples, const View<T>& power,
                   const RunOptions& options) const {
  require_operands(samples, power, output_shape(samples.shape()), device());
  if (power.size() == 0) return;
  if (!state_->fused) {
    return average_periodograms<T>(state_->stft(), state_->rule, state_->options.average,
                                   state_->scale, samples, power, options);
  }
  const Framing framing = frame_clip(state_->rule, samples.shape().back());
  PowerScale scale = state_->scale;
  scale.factor /= static_cast<double>(framing.frames);
  state_->fused->run(samples, framing, scale, power, options);
}

template <class T>
void Welch<T>::run(const View<const std::complex<T>>& samples, const View<T>& power,
                   const RunOptions& options) const {
  require(!state_->options.return_onesided,
          "return_onesided is set; expected two sides for a complex signal");
  if (state_->rule.stand_in)
    fail(ErrorKind::unsupported_type,
         "the signal is complex; expected real samples for a transform");
  require_operands(samples, power, output_shape(samples.shape()), device());
  if (power.size() == 0) return;
  average_periodograms<T>(state_->stft(), state_->rule, state_->options.average, state_->scale,
                          samples, power, options);
}

template <class T>
std::vector<double> Welch<T>::frequencies() const {
  const Index n_fft = state_->rule.n_fft();
  const bool is_onesided = state_->options.return_onesided;
  std::vector<double> hertz(is_onesided ? state_->rule.bins() : n_fft);
  for (Index k = 0; k < std::ssize(hertz); ++k) {
    const Index turns = is_onesided || 2 * k < n_fft ? k : k - n_fft;
    hertz[k] = static_cast<double>(turns) / static_cast<double>(n_fft) * state_->options.fs;
  }
  return hertz;
}

template <class T>
Shape Welch<T>::output_shape(const Shape& samples) const {
  Shape shape = batch_shape("samples", samples, 1, "samples");
  frame_clip(state_->rule, samples.back());
  shape.push_back(state_->options.return_onesided ? state_->rule.bins() : state_->rule.n_fft());
  return shape;
}

template <class T>
Index Welch<T>::workspace_bytes(const Shape& samples, int threads) const {
  if (output_shape(samples).elements() == 0 || !state_->fused) return 0;
  return state_->fused->workspace_bytes(samples.leading(samples.rank() - 1).elements(),
                                        state_->rule.frames(samples.back()), threads);
}

template <class T>
Device Welch<T>::device() const {
  return state_->placement.device;
}

template <class T>
const std::string& Welch<T>::placement() const {
  return state_->placement.reason;
}

template <class T>
std::string Welch<T>::schedule() const {
  return state_->fused ? state_->fused->schedule() : state_->stft().schedule();
}

template class Welch<float>;
template class Welch<double>;

}  // namespace twiddle::audio
