#include "twiddle/audio/welch.h"

#include <cmath>
#include <mutex>

#include "audio/frames/operands.h"
#include "audio/frames/work.h"
#include "audio/welch/gpu/average.h"
#include "audio/welch/periodograms.h"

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
  require(options.return_onesided || !options.transform.spectrum,
          "return_onesided is not set; expected one side with a transform, whose two may differ");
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
class WelchBackend {
 public:
  WelchBackend(const FrameRule& rule, Average average, Device device)
      : rule_(rule), device_(device) {
    if (average == Average::median || (device.is_cpu() && rule.n_fft() > kLongestInLanes)) {
      stft();
    } else {
      fused_ = device.is_cpu() ? make_cpu_power<T>(rule) : make_gpu_power<T>(rule, device);
    }
  }

  /// It may be null.
  const PowerBackend<T>* fused() const { return fused_.get(); }

  std::string schedule() const { return fused_ ? fused_->schedule() : stft().schedule(); }

  /// Without the fused back end.
  void average(Average kind, PowerScale scale, const UntypedView& samples, const View<T>& power,
               const RunOptions& options) const {
    if (can_average_on(device_, rule_, samples, power))
      return average_on(device_, stft(), rule_, kind, scale, samples, power, options);
    average_periodograms(stft(), rule_, kind, scale, samples, power, options);
  }

 private:
  /// Few calls need it beside a fused back end, and on a GPU it costs a compile.
  const StftBackend<T>& stft() const {
    std::call_once(has_stft_, [&] { stft_ = make_stft_backend<T>(rule_, device_); });
    return *stft_;
  }

  const FrameRule& rule_;
  Device device_;
  std::unique_ptr<PowerBackend<T>> fused_;
  mutable std::once_flag has_stft_;
  mutable std::unique_ptr<StftBackend<T>> stft_;
};

template <class T>
struct Welch<T>::State {
  Work work(const Shape& samples, bool is_real) const {
    return welch_work(rule, {samples, rule.frames(samples.back())}, std::is_same_v<T, double>,
                      is_real && options.average == Average::mean);
  }

  WelchOptions options;
  FrameRule rule;
  PowerScale scale;
  Placed<WelchBackend<T>> placed;
};

template <class T>
Welch<T>::Welch(const WelchOptions& options, const DevicePreference& device) {
  auto state = std::make_shared<State>();
  state->options = options;
  state->rule = with_stand_in(make_frame_rule(options, state->scale), options.transform.spectrum,
                              std::is_same_v<T, double>);
  state->placed = {
      device, state->work({kTypicalSamples}, /*is_real=*/true), [&self = *state](Device candidate) {
        return std::make_unique<WelchBackend<T>>(self.rule, self.options.average, candidate);
      }};
  placing_ = &state->placed;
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
  require_operands(samples, power, output_shape(samples.shape()));
  const auto run = [&](const WelchBackend<T>& backend) {
    if (backend.fused() == nullptr) {
      return backend.average(state_->options.average, state_->scale, samples, power, options);
    }
    const Framing framing = frame_clip(state_->rule, samples.shape().back());
    PowerScale scale = state_->scale;
    scale.factor /= static_cast<double>(framing.frames);
    backend.fused()->run(samples, framing, scale, power, options);
  };
  run_between(
      state_->placed, samples, power, options,
      [&] { return state_->work(samples.shape(), /*is_real=*/true); }, run);
}

template <class T>
void Welch<T>::run(const View<const std::complex<T>>& samples, const View<T>& power,
                   const RunOptions& options) const {
  require(!state_->options.return_onesided,
          "return_onesided is set; expected two sides for a complex signal");
  if (state_->rule.stand_in)
    fail(ErrorKind::unsupported_type,
         "the signal is complex; expected real samples for a transform");
  require_operands(samples, power, output_shape(samples.shape()));
  run_between(
      state_->placed, samples, power, options,
      [&] { return state_->work(samples.shape(), /*is_real=*/false); },
      [&](const WelchBackend<T>& backend) {
        backend.average(state_->options.average, state_->scale, samples, power, options);
      });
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
  const PowerBackend<T>* const fused = state_->placed.backend().fused();
  if (output_shape(samples).elements() == 0 || fused == nullptr) return 0;
  return fused->workspace_bytes(samples.leading(samples.rank() - 1).elements(),
                                state_->rule.frames(samples.back()), threads);
}

template class Welch<float>;
template class Welch<double>;

}  // namespace twiddle::audio
