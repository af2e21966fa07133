#include "audio/gradient/gpu/kernels.h"

#include <fmt/format.h>

#include "fft/butterfly.h"

namespace twiddle::audio {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

/// [clip][row][frame], with any strides.
struct StridedRows {
  explicit StridedRows(const std::string& name)
      : memory(gpu::input(name)),
        clip_stride(gpu::scalar(name + "_clip_stride")),
        row_stride(gpu::scalar(name + "_row_stride")),
        frame_stride(gpu::scalar(name + "_frame_stride")) {}

  Int at(Int line, Int frames, Int row) const {
    return line / frames * clip_stride + row * row_stride + line % frames * frame_stride;
  }

  gpu::Floats memory;
  Int clip_stride;
  Int row_stride;
  Int frame_stride;
};

/// The quotient, or zero if the divisor is no more than the least normal float.
Float over_or_zero(Float value, Float divisor) {
  const Float least = std::numeric_limits<float>::min();
  return select(divisor < least, Float(0), value / larger(divisor, least));
}

class InverseFrameCallbacks final : public fft::Callbacks {
 public:
  InverseFrameCallbacks(const FrameRule& rule, const FrameStore& store)
      : n_fft_(rule.n_fft()), store_(store) {}

  /// The inverse is the forward transform with real and imaginary parts swapped.
  Point load(Int line, Int k) const override {
    const auto bin = [&](Int index) {
      const Point value = cotangent_of(line, index);
      return Point{select(equal(k, 0), value.re * edge_weight_, value.re),
                   select(equal(k, 0), Float(0), value.im)};
    };
    if (n_fft_ % 2 == 0) {
      const Point factor = fft::load_point(factors_, 2 * k);
      return swapped(untangle(bin(k), bin(n_fft_ / 2 - k), Point{-factor.re, -factor.im})[0]);
    }
    const Point value = bin(min(k, n_fft_ - k));
    return {select(k < n_fft_ - k, value.im, -value.im), value.re};
  }

  void store(Int line, Int j, const Point& value) const override {
    if (n_fft_ % 2 == 1)
      return lines_.store(line * n_fft_ + j, value.im * scale_ * window_.load(j));
    const Point pair = scaled(swapped(value), scale_ * 2);
    fft::store_point(lines_, line * n_fft_ + 2 * j,
                     {pair.re * window_.load(2 * j), pair.im * window_.load(2 * j + 1)});
  }

 private:
  Point cotangent_of(Int line, Int k) const {
    const Point bin = fft::load_point(bins_.memory, 2 * bins_.at(line, frames_, k));
    if (store_.is_linear()) return bin;
    const auto given = [&](Int row) { return slopes_.memory.load(slopes_.at(line, frames_, row)); };
    const auto share = [&](Int i) { return shares_.load(i) * given(owners_.load(i)); };
    const Float slope = store_.bands ? share(2 * k) + share(2 * k + 1) : given(k);
    if (store_.bands ? store_.bands->power == 2 : store_.output == FrameOutput::power)
      return scaled(bin, slope * 2);
    const double offset = store_.bands ? store_.bands->power_offset : 0;
    return scaled(bin, over_or_zero(slope, sqrt(fft::power(bin) + offset)));
  }

  Index n_fft_;
  const FrameStore& store_;

  StridedRows bins_{"bins"};
  StridedRows slopes_{"slopes"};
  gpu::Ints owners_{"owners", gpu::Space::table};  // The two bands that each bin may be in.
  gpu::Floats shares_ = gpu::table("shares");
  gpu::Floats window_ = gpu::table("window");
  gpu::Floats factors_ = gpu::table("factors");
  gpu::Floats lines_ = gpu::output("windowed");
  Int frames_ = gpu::scalar("frames");
  Float scale_ = gpu::real_scalar("scale");
  Float edge_weight_ = gpu::real_scalar("edge_weight");
};

/// What one clip's lines add up to.
class LineSums {
 public:
  LineSums(const FrameRule& rule, Int clip) : rule_(rule), clip_(clip) {}

  /// Calls `visit(frame, i)` for each frame that holds `position`, as its sample i.
  void for_each_frame(Int position, FunctionRef<void(Int, Int)> visit) const {
    const Index hop = rule_.hop_length;
    const Int from_start = position - start_;
    repeat(max(from_start + (hop - rule_.frame_length), 0) / hop,
           min(max(from_start + hop, 0) / hop, frames_), 1,
           [&](Int frame) { visit(frame, from_start - frame * hop); });
  }

  /// Over every position that holds or repeats sample `source`.
  Float of(Int source) const {
    const gpu::Variable sum(Float(0));
    const auto add = [&](Int position) {
      for_each_frame(position, [&](Int frame, Int i) {
        sum.set(sum.get() + lines_.load((clip_ * frames_ + frame) * rule_.n_fft() + i));
      });
    };
    const Int end = start_ + (frames_ - 1) * rule_.hop_length + rule_.frame_length;
    if (rule_.pad_mode == PadMode::constant) {
      add(source);
    } else if (rule_.pad_mode == PadMode::edge) {
      repeat(select(equal(source, 0), start_, source),
             select(equal(source + 1, length_), end, source + 1), 1, add);
    } else {
      const int repeated = rule_.pad_mode == PadMode::symmetric ? 1 : 0;
      const Int period = max(2 * (length_ + (repeated - 1)), 1);
      const auto first_like = [&](Int position) {
        return start_ +
               (position - start_ + (max(start_ - position, 0) / period + 1) * period) % period;
      };
      const Int upright = first_like(source);
      const Int mirrored = first_like(-source - repeated);
      repeat(upright, end, period, add);
      repeat(select(equal(mirrored, upright), end, mirrored), end, period, add);
    }
    return sum.get();
  }

  Int length() const { return length_; }

 private:
  const FrameRule& rule_;
  Int clip_;

  gpu::Floats lines_ = gpu::input("windowed");
  Int frames_ = gpu::scalar("frames");
  Int start_ = gpu::scalar("start");
  Int length_ = gpu::scalar("padded_length");
};

}  // namespace

fft::Use inverse_frame_use(const FrameRule& rule, const FrameStore& store) {
  return {
      .name = fmt::format("inverse_frames_{}", rule.n_fft()),
      .connect = [&rule, &store] { return std::make_unique<InverseFrameCallbacks>(rule, store); },
      .loads = {.starts_on_sectors = false},
      .stores = {.reals = rule.pairs_samples() ? 2 : 1}};
}

gpu::Kernel make_band_slope_kernel(const Recipe& recipe) {
  return gpu::record("band_slopes", kSumThreads, [&] {
    const gpu::Floats bins = gpu::input("bins");
    const StridedRows given("given");
    const gpu::Ints bands("bands", gpu::Space::table);  // Each one's first bin, and first weight.
    const gpu::Floats weights = gpu::table("weights");
    const gpu::Floats slopes = gpu::output("slopes");
    const Int frames = gpu::scalar("frames");
    const Int item = global_thread();
    when(item < gpu::scalar("count"), [&] {
      const Int line = item / recipe.n_mels;
      const Int band = item % recipe.n_mels;
      const Int first = bands.load(2 * band + 1);
      const Int shift = line * (recipe.n_fft / 2 + 1) + bands.load(2 * band) - first;
      const gpu::Variable sum(Float(recipe.log_offset));
      repeat(first, bands.load(2 * band + 3), 1, [&](Int i) {
        const Float power = fft::power(fft::load_point(bins, 2 * (shift + i)));
        sum.set(mul_add(weights.load(i),
                        recipe.power == 1 ? sqrt(power + recipe.power_offset) : power, sum.get()));
      });
      const Compression compression(recipe);
      const Float slope = given.memory.load(given.at(line, frames, band)) * compression.slope();
      slopes.store(item, select(sum.get() < compression.least, Float(0),
                                compression.has_log ? over_or_zero(slope, sum.get()) : slope));
    });
  });
}

gpu::Kernel make_uncondition_kernel(const FrameRule& rule, bool is_double) {
  const auto body = [&] {
    const gpu::Floats from = gpu::input("windowed");
    const gpu::Floats to = gpu::output("bare");
    const Int start = gpu::group_index() * rule.n_fft();
    const auto sample = [&](Int i) {
      const Float own = from.load(start + i);
      if (rule.frame_preemphasis == 0) return own;
      const Float next = select(i + 1 < rule.frame_length,
                                from.load(start + min(i + 1, rule.frame_length - 1)), 0);
      return neg_mul_add(Float(rule.frame_preemphasis), next + select(equal(i, 0), own, 0), own);
    };
    const Trend trend = rule.detrend == Detrend::none ? Trend{0, 0} : fit_trend(rule, sample);
    repeat(gpu::thread_index(), rule.frame_length, trend_threads(rule), [&](Int i) {
      to.store(start + i, neg_mul_add(trend.slope, from_middle(rule, i), sample(i) - trend.mean));
    });
  };
  return gpu::record("uncondition", trend_threads(rule), body, is_double);
}

gpu::Kernel make_overlap_add_kernel(const FrameRule& rule, bool normalizes, bool is_double) {
  const auto body = [&] {
    const gpu::Floats window = gpu::table("window");
    const gpu::Floats out = gpu::output("result");
    const Int samples = gpu::scalar("samples");
    const Int recorded = gpu::scalar("recorded");
    const Int item = global_thread();
    const Int clip = item / samples;
    const Int own = item % samples;
    const Int at = clip * gpu::scalar("clip_stride") + own * gpu::scalar("sample_stride");
    const LineSums sums(rule, clip);
    when(item < gpu::scalar("count"), [&] {
      Float sum = sums.of(own);
      if (rule.signal_preemphasis != 0)
        sum = neg_mul_add(Float(rule.signal_preemphasis),
                          select(own + 1 < sums.length(), sums.of(own + 1), 0), sum);
      if (normalizes) {
        const gpu::Variable envelope(Float(0));
        sums.for_each_frame(own, [&](Int /*frame*/, Int i) {
          envelope.set(mul_add(window.load(i), window.load(i), envelope.get()));
        });
        const Float least =
            is_double ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
        sum = sum / select(least < envelope.get(), envelope.get(), 1);
      }
      out.store(at, select(own < recorded, sum, 0));
    });
  };
  return gpu::record("overlap_add", kSumThreads, body, is_double);
}

}  // namespace twiddle::audio
