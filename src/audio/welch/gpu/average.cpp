// Spectra go through scratch a block at a time, and leave their power as [clip][bin][frame]. A
// group then averages each bin.
#include "audio/welch/gpu/average.h"

#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "audio/frames/gpu/spectrum_kernels.h"
#include "audio/welch/periodograms.h"
#include "core/integer.h"
#include "core/layout.h"
#include "gpu/box.h"
#include "gpu/reduce.h"
#include "gpu/staging.h"

namespace twiddle::audio {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

constexpr Index kBlockBytes = Index{16} << 20;
constexpr Index kHistoryBytes = Index{64} << 20;
/// More than any median goes through its values.
constexpr Index kMostSweeps = 72;

/// The powers of two that are normal numbers.
template <class T>
constexpr int kPowers =
    std::numeric_limits<T>::max_exponent - std::numeric_limits<T>::min_exponent + 1;

class AverageKernel {
 public:
  explicit AverageKernel(bool is_double) : is_double_(is_double) {}

  void record(Average average) const {
    const Float value =
        average == Average::median ? median() : gather(0, std::plus(), [](Float x) { return x; });
    const Int k = gpu::group_index() % bins_;
    const gpu::Bool has_mirror = both(is_onesided_, both(0 < k, 2 * k < n_fft_));
    when(equal(gpu::thread_index(), 0), [&] {
      out_.store(gpu::group_index() / bins_ * clip_stride_ + k * bin_stride_,
                 value * select(has_mirror, factor_ * 2, factor_));
    });
  }

 private:
  /// Every thread gets the combination of all the terms.
  template <gpu::Type kType = gpu::Type::real, class Combine, class Term>
  gpu::Value<kType> gather(std::type_identity_t<gpu::Value<kType>> none, const Combine& combine,
                           const Term& term) const {
    const gpu::Variable own(none);
    repeat(gpu::thread_index(), frames_, kSumThreads, [&](Int frame) {
      own.set(combine(own.get(), term(history_.load(gpu::group_index() * frames_ + frame))));
    });
    const gpu::Value<kType> all =
        gpu::reduce(own.get(), combine, std::get<gpu::Memory<kType>>(partial_), kSumThreads);
    gpu::barrier();
    return all;
  }

  Int count_below(Float limit) const {
    return gather<gpu::Type::i32>(0, std::plus(),
                                  [&](Float x) { return select(x < limit, Int(1), 0); });
  }

  /// The least normal number is number 1.
  Float power_of_two(Int number) const {
    Float power =
        is_double_ ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
    for (int bit = 1; bit < (is_double_ ? kPowers<double> : kPowers<float>); bit *= 2) {
      const Float factor =
          select(0 < ((number - 1) & bit), Float(std::ldexp(1.0, (bit + 1) / 2)), 1);
      power = bit == 1 ? power * factor : power * factor * factor;
    }
    return power;
  }

  /// The upper middle value is the largest number with no more than half of them below it.
  /// Bisection finds its exponent, and then each of its digits.
  Float median() const {
    const int count = is_double_ ? kPowers<double> : kPowers<float>;
    const int digits =
        is_double_ ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
    const Int half = frames_ / 2;
    const gpu::Variable exponent(Int(0));
    const gpu::Variable step(Int(std::bit_floor(static_cast<unsigned>(count))));
    gpu::repeat(0, std::bit_width(static_cast<unsigned>(count)), 1, [&](Int /*round*/) {
      const Int trial = min(exponent.get() + step.get(), count);
      exponent.set(select(half < count_below(power_of_two(trial)), exponent.get(), trial));
      step.set(step.get() / 2);
    });
    const gpu::Variable digit(power_of_two(max(exponent.get(), 1)));
    const gpu::Variable found(select(0 < exponent.get(), digit.get(), 0));
    gpu::repeat(1, digits, 1, [&](Int /*round*/) {
      digit.set(digit.get() * 0.5);
      const Float trial = found.get() + digit.get();
      found.set(select(half < count_below(trial), found.get(), trial));
    });

    // The digits of infinity come out as those of the largest number, which no value then equals.
    const Float middle = found.get();
    const Float largest =
        is_double_ ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
    const Float upper = select(middle < largest, middle, middle + middle);
    const Float below = gather(0, gpu::larger, [&](Float x) { return select(x < middle, x, 0); });
    const Float lower =
        select(both(equal(frames_ % 2, 0), equal(count_below(middle), half)), below, upper);
    const Float nans = gather(0, std::plus(), [](Float x) {
      return select(either(is_finite(x), Float(1) < x), Float(0), x);
    });
    return lower * 0.5 + upper * 0.5 + nans;
  }

  bool is_double_;
  gpu::Floats history_ = gpu::input("history");
  gpu::Floats out_ = gpu::output("result");
  std::tuple<gpu::Floats, gpu::Ints> partial_{gpu::shared("sums", kSumThreads),
                                              gpu::Ints("counts", gpu::Space::shared, kSumThreads)};
  Int frames_ = gpu::scalar("frames");
  Int bins_ = gpu::scalar("bins");
  Int n_fft_ = gpu::scalar("n_fft");
  Int clip_stride_ = gpu::scalar("clip_stride");
  Int bin_stride_ = gpu::scalar("bin_stride");
  Float factor_ = gpu::real_scalar("factor");
  gpu::Bool is_onesided_ = gpu::flag("is_onesided");
};

/// Spectra are [clip][part][frame][bin], since a complex signal's parts are transformed apart.
void record_history() {
  const gpu::Floats spectra = gpu::input("spectra");
  const gpu::Floats history = gpu::output("history");
  const Int count = gpu::scalar("count");
  const Int parts = gpu::scalar("parts");
  const Int block = gpu::scalar("block");
  const Int first = gpu::scalar("first");
  const Int frames = gpu::scalar("frames");
  const Int bins = gpu::scalar("bins");
  const Int n_fft = gpu::scalar("n_fft");
  const Int item = global_thread();
  when(item < count, [&] {
    const Int k = item / block % bins;
    const Int source = min(k, n_fft - k);
    const auto load = [&](Int part) {
      return fft::load_point(
          spectra,
          2 * (((item / block / bins * parts + part) * block + item % block) * (n_fft / 2 + 1) +
               source));
    };
    const Point a = load(0);
    const Point b =
        scaled(fft::zero_unless(1 < parts, load(parts - 1)), select(source < k, Float(-1), 1));
    history.store(item / block * frames + first + item % block, fft::power(add_i(a, b)));
  });
}

}  // namespace

gpu::Kernel make_history_kernel(bool is_double) {
  return gpu::record("periodograms", kSumThreads, [] { record_history(); }, is_double);
}

gpu::Kernel make_average_kernel(Average average, bool is_double) {
  return gpu::record(
      average == Average::median ? "median" : "mean", kSumThreads,
      [&] { AverageKernel(is_double).record(average); }, is_double);
}

bool can_average_on(Device device, const FrameRule& rule, const UntypedView& samples,
                    const UntypedView& power) {
  if (device.is_cpu()) return false;
  const gpu::Limits limits = gpu::runtime_for(device).limits();
  const Index length = samples.layout.shape().back();
  const Index frames = rule.frames(length);
  const Index stride =
      samples.device.is_cpu() ? 1 : std::max<Index>(std::abs(samples.layout.strides().back()), 1);
  return length <= limits.binding_bytes / samples.element_bytes / stride &&
         frames <= limits.binding_bytes / power.element_bytes / power.layout.shape().back() &&
         4 * rule.bins() <= limits.binding_bytes / power.element_bytes &&
         frames / kSumThreads < limits.loop_rounds / kMostSweeps;
}

template <class T>
void average_on(Device device, const StftBackend<T>& stft, const FrameRule& rule, Average average,
                PowerScale scale, const UntypedView& samples, const View<T>& power,
                const RunOptions& options) {
  constexpr bool kIsDouble = std::is_same_v<T, double>;
  constexpr Index kBytes = sizeof(T);
  gpu::Runtime& runtime = gpu::runtime_for(device);
  const gpu::Program& to_history = runtime.compile_once(
      fmt::format("periodograms {}", kBytes), [] { return make_history_kernel(kIsDouble); });
  const gpu::Program& to_average =
      runtime.compile_once(fmt::format("average {} {}", static_cast<int>(average), kBytes),
                           [&] { return make_average_kernel(average, kIsDouble); });

  const Index parts = samples.element_bytes / kBytes;
  const Index frames = rule.frames(samples.layout.shape().back());
  const Index bins = power.shape().back();
  const Index frame_bytes = parts * rule.bins() * 2 * kBytes;
  const Index most_clips = std::clamp<Index>(
      std::min(kHistoryBytes / (frames * bins * kBytes), kBlockBytes / frame_bytes), 1,
      power.size() / bins);
  const Index block = std::clamp<Index>(kBlockBytes / frame_bytes / most_clips, 1, frames);
  const Index history_bytes = most_clips * frames * bins * kBytes;

  gpu::Staging staging(device, options);
  const UntypedView in = staging.input(samples);
  const UntypedView out = staging.output(power);
  std::byte* const spectra = staging.temporary(most_clips * block * frame_bytes);
  const gpu::Binding history(staging.temporary(history_bytes), 0, history_bytes);
  const double divisor =
      average == Average::median ? median_bias(frames) : static_cast<double>(frames);
  const Index stride = in.layout.strides().back() * parts;
  const gpu::Box all({in, out}, gpu::axes_from(power.rank() - 1));
  all.for_each_launch(1, runtime.limits(), most_clips, [&](const gpu::Box& clips) {
    for (Index first = 0; first < frames; first += block) {
      const Index some = std::min(block, frames - first);
      const Index length = (some - 1) * rule.hop_length + rule.frame_length;
      const T* const start =
          reinterpret_cast<const T*>(clips.memory(0).origin) + first * rule.hop_length * stride;
      const Index part_bins = some * rule.bins();
      stft.run({start,
                {clips.items(), parts, length},
                {clips.innermost().strides[0] * parts, 1, stride},
                device},
               frame_clip(rule, length),
               {spectra,
                {{clips.items(), parts, rule.bins(), some},
                 {parts * part_bins, part_bins, 1, rule.bins()}},
                2 * kBytes,
                device},
               {.stream = options.stream});
      const Index count = clips.items() * bins * some;
      to_history.launch(ceil_div(count, kSumThreads),
                        {{"spectra", gpu::Binding(spectra, 0, clips.items() * some * frame_bytes)},
                         {"history", history},
                         {"count", count},
                         {"parts", parts},
                         {"block", some},
                         {"first", first},
                         {"frames", frames},
                         {"bins", bins},
                         {"n_fft", rule.n_fft()}},
                        options.stream);
    }
    to_average.launch(clips.items() * bins,
                      {{"history", history},
                       {"result", clips.memory(1)},
                       {"frames", frames},
                       {"bins", bins},
                       {"n_fft", rule.n_fft()},
                       {"clip_stride", clips.innermost().strides[1]},
                       {"bin_stride", out.layout.strides().back()},
                       {"factor", scale.factor / divisor},
                       {"is_onesided", scale.is_onesided}},
                      options.stream);
  });
  staging.finish();
}

template void average_on(Device, const StftBackend<float>&, const FrameRule&, Average, PowerScale,
                         const UntypedView&, const View<float>&, const RunOptions&);
template void average_on(Device, const StftBackend<double>&, const FrameRule&, Average, PowerScale,
                         const UntypedView&, const View<double>&, const RunOptions&);

}  // namespace twiddle::audio
