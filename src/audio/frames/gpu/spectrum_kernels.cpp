#include "audio/frames/gpu/spectrum_kernels.h"

#include <bit>

#include <fmt/format.h>

#include "audio/frames/gpu/signal.h"
#include "audio/frames/gpu/stand_in_group.h"
#include "gpu/reduce.h"

namespace twiddle::audio {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

class FrameCallbacks final : public fft::Callbacks {
 public:
  FrameCallbacks(const FrameRule& rule, FrameOutput output) : rule_(rule), output_(output) {}

  Point load(Int line, Int j) const override {
    if (!rule_.pairs_samples()) return {windowed(line, j), 0};
    return {windowed(line, 2 * j), windowed(line, 2 * j + 1)};
  }

  void store(Int line, Int k, const Point& bin) const override {
    const Int at = line / frames_ * clip_stride_ + k * bin_stride_ + line % frames_ * frame_stride_;
    fft::guarded(rule_.n_fft() % 2 == 1 ? std::optional(k < rule_.bins()) : std::nullopt, [&] {
      switch (output_) {
        case FrameOutput::bins: return fft::store_point(out_, 2 * at, bin);
        case FrameOutput::power: return out_.store(at, fft::power(bin));
        case FrameOutput::magnitude: return out_.store(at, sqrt(fft::power(bin)));
      }
    });
  }

 private:
  Float windowed(Int line, Int i) const {
    const Int inside = rule_.frame_length < rule_.n_fft() ? min(i, rule_.frame_length - 1) : i;
    Float x = detrended(line, inside);
    if (rule_.frame_preemphasis != 0)
      x = neg_mul_add(Float(rule_.frame_preemphasis), detrended(line, max(inside - 1, 0)), x);
    return x * window_.load(i);
  }

  Float detrended(Int line, Int i) const {
    Float x = signal_.at(line / frames_, signal_.frame_start(line % frames_) + i);
    if (rule_.detrend != Detrend::none)
      x = x - trends_.load(kTrendReals * line) - trends_.load(kTrendReals * line + 1);
    if (rule_.detrend == Detrend::linear)
      x = neg_mul_add(trends_.load(kTrendReals * line + 2), from_middle(rule_, i), x);
    return x;
  }

  const FrameRule& rule_;
  FrameOutput output_;

  Signal signal_{rule_, /*may_wrap=*/true};
  gpu::Floats window_ = gpu::table("window");
  gpu::Floats trends_ = gpu::input("trends");
  gpu::Floats out_ = gpu::output("spectra");
  Int frames_ = gpu::scalar("frames");
  Int clip_stride_ = gpu::scalar("spectra_clip_stride");
  Int bin_stride_ = gpu::scalar("bin_stride");
  Int frame_stride_ = gpu::scalar("frame_stride");
};

}  // namespace

fft::LineProblem frame_lines(const FrameRule& rule, bool is_double) {
  return {.length = rule.points(), .is_double = is_double, .is_paired = rule.pairs_samples()};
}

fft::Use frame_use(const FrameRule& rule, FrameOutput output) {
  const bool is_paired = rule.pairs_samples();
  const bool has_bins = output == FrameOutput::bins;
  return {.name = fmt::format("{}_{}", has_bins ? "stft" : "periodogram", rule.n_fft()),
          .connect = [&rule, output] { return std::make_unique<FrameCallbacks>(rule, output); },
          .loads = {.reals = is_paired ? 2 : 1, .starts_on_sectors = false},
          .stores = {.reals = has_bins ? 2 : 1, .starts_on_sectors = false},
          .untangles = is_paired};
}

gpu::Kernel make_stand_in_kernel(const FrameRule& rule, FrameOutput output,
                                 const fft::GroupSchedule& schedule) {
  return gpu::record(frame_use(rule, output).name, schedule.group_threads(), [&] {
    const FrameCallbacks callbacks(rule, output);
    const Int lines = gpu::scalar("lines");
    const Int first = gpu::group_index() * schedule.teams;
    rule.stand_in->record(
        declare_group(schedule, gpu::shared("tile", schedule.shared_reals())),
        [&](Int team, Int i) { return callbacks.load(min(first + team, lines - 1), i); },
        [&](Int team, Int k, const Point& bin) {
          when(first + team < lines, [&] { callbacks.store(first + team, k, bin); });
        });
  });
}

Trend fit_trend(const FrameRule& rule, FunctionRef<Float(Int)> sample) {
  const int threads = trend_threads(rule);
  const gpu::Floats partial = gpu::shared("partial", threads);
  const auto total_of = [&](Float value) {
    const Float total =
        gpu::reduce(value, [](Float a, Float b) { return a + b; }, partial, threads);
    gpu::barrier();
    return total;
  };
  const bool has_slope = rule.detrend == Detrend::linear && rule.frame_length > 1;
  const gpu::Variable sum(Float(0));
  const gpu::Variable moment(Float(0));
  repeat(gpu::thread_index(), rule.frame_length, threads, [&](Int i) {
    const Float x = sample(i);
    sum.set(sum.get() + x);
    if (has_slope) moment.set(mul_add(x, from_middle(rule, i), moment.get()));
  });
  const auto n = static_cast<double>(rule.frame_length);
  const Float mean = total_of(sum.get()) * (1 / n);
  return {mean, has_slope ? total_of(moment.get()) * (12 / (n * (n * n - 1))) : Float(0)};
}

int trend_threads(const FrameRule& rule) {
  return static_cast<int>(std::bit_floor(
      static_cast<std::uint64_t>(std::clamp<Index>(rule.frame_length / 8, 32, 256))));
}

gpu::Kernel make_trend_kernel(const FrameRule& rule, bool is_double) {
  return gpu::record(
      "trend", trend_threads(rule),
      [&] {
        const Signal signal(rule, /*may_wrap=*/rule.padding > 0);
        const gpu::Floats trends = gpu::output("trends");
        const Int frames = gpu::scalar("frames");

        // Measured from its first sample, a frame with a large offset loses no digits in its sums.
        const Int line = gpu::group_index();
        const Int start = signal.frame_start(line % frames);
        const Float base = signal.at(line / frames, start);
        const Trend trend =
            fit_trend(rule, [&](Int i) { return signal.at(line / frames, start + i) - base; });
        when(equal(gpu::thread_index(), 0), [&] {
          trends.store(kTrendReals * line, base);
          trends.store(kTrendReals * line + 1, trend.mean);
          trends.store(kTrendReals * line + 2, trend.slope);
        });
      },
      is_double);
}

gpu::Kernel make_partial_sum_kernel(bool is_double) {
  return gpu::record(
      "partial_power", kSumThreads,
      [] {
        const gpu::Floats power = gpu::input("power");
        const gpu::Floats sums = gpu::output("sums");
        const Int count = gpu::scalar("count");
        const Int parts = gpu::scalar("parts");
        const Int frames = gpu::scalar("frames");
        const Int bins = gpu::scalar("bins");
        const gpu::Bool starts = gpu::flag("starts");
        const Int item = global_thread();
        when(item < count, [&] {
          const Int first_row = item / bins / parts * frames;
          const gpu::Variable sum(Float(0));
          repeat(item / bins % parts, frames, parts, [&](Int frame) {
            sum.set(sum.get() + power.load((first_row + frame) * bins + item % bins));
          });
          when(
              starts, [&] { sums.store(item, sum.get()); },
              [&] { sums.store(item, sums.load(item) + sum.get()); });
        });
      },
      is_double);
}

gpu::Kernel make_total_kernel(bool is_double) {
  return gpu::record(
      "total_power", kSumThreads,
      [] {
        const gpu::Floats sums = gpu::input("sums");
        const gpu::Floats out = gpu::output("result");
        const Int count = gpu::scalar("count");
        const Int parts = gpu::scalar("parts");
        const Int n_fft = gpu::scalar("n_fft");
        const Int out_bins = gpu::scalar("result_bins");
        const Int clip_stride = gpu::scalar("clip_stride");
        const Int bin_stride = gpu::scalar("bin_stride");
        const Float factor = gpu::real_scalar("factor");
        const gpu::Bool is_onesided = gpu::flag("is_onesided");
        const Int item = global_thread();
        when(item < count, [&] {
          const Int clip = item / out_bins;
          const Int k = item % out_bins;
          const gpu::Variable sum(Float(0));
          repeat(0, parts, 1, [&](Int part) {
            sum.set(sum.get() +
                    sums.load((clip * parts + part) * (n_fft / 2 + 1) + min(k, n_fft - k)));
          });
          const gpu::Bool has_mirror = both(is_onesided, both(0 < k, 2 * k < n_fft));
          out.store(clip * clip_stride + k * bin_stride,
                    sum.get() * select(has_mirror, factor * 2, factor));
        });
      },
      is_double);
}

}  // namespace twiddle::audio
