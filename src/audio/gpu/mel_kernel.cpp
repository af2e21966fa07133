#include "audio/gpu/mel_kernel.h"

#include <bit>
#include <functional>

#include "audio/gpu/features.h"
#include "audio/gpu/signal.h"
#include "audio/gpu/stand_in_group.h"
#include "audio/recipe.h"
#include "core/check.h"
#include "fft/butterfly.h"
#include "fft/gpu/group_transform.h"
#include "gpu/reduce.h"

namespace twiddle::audio {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

/// Sixteen frames make each band's store two whole sectors.
constexpr int kWantedFrames = 16;

/// Overlapping frames share their samples in shared memory, and the gaps between others are
/// skipped.
Index frame_pitch(const FrameRule& rule) { return std::min(rule.hop_length, rule.frame_length); }

Index tile_samples(const FrameRule& rule, Index frames) {
  return (frames - 1) * frame_pitch(rule) + rule.frame_length;
}

/// Odd, so that threads on neighbouring frames read different banks.
Index spectrum_pitch(const FrameRule& rule) { return rule.bins() | 1; }

/// The samples with their partial sums, the transform, the spectra and the peaks take turns in the
/// same memory.
Index shared_floats(const FrameRule& rule, const fft::GroupSchedule& schedule) {
  const Index threads = schedule.group_threads();
  return std::max(
      {tile_samples(rule, schedule.teams) + (rule.detrend == Detrend::none ? 0 : threads),
       schedule.shared_reals(), schedule.teams * spectrum_pitch(rule), threads});
}

class LogMelKernel {
 public:
  LogMelKernel(const Recipe& recipe, const FrameRule& rule, const fft::GroupSchedule& schedule)
      : recipe_(recipe), rule_(rule), schedule_(schedule) {}

  void record() const {
    const gpu::Variable peak{Float(compression_.floor)};
    const Int first_frame = features_.group_in_clip * schedule_.teams;
    stage_samples(first_frame);
    gpu::barrier();
    take_spectra();
    gpu::barrier();
    store_log_mel(first_frame, peak);
    if (!recipe_.top_db) return;
    gpu::barrier();
    const Float largest = gpu::reduce(peak.get(), gpu::larger, tile_, schedule_.group_threads());
    when(equal(gpu::thread_index(), 0), [&] { peaks_.store(gpu::group_index(), largest); });
  }

 private:
  Int team() const { return gpu::thread_index() / schedule_.team_threads; }

  void across_group(Index count, FunctionRef<void(Int, std::optional<gpu::Bool>)> body) const {
    fft::for_each_round(gpu::thread_index(), schedule_.group_threads(), count, body);
  }

  /// Works out each sample of the tile once.
  void stage_samples(Int first_frame) const {
    const Index pitch = frame_pitch(rule_);
    const Index hop = rule_.hop_length;
    const Int start = signal_.frame_start(first_frame);
    across_group(tile_samples(rule_, schedule_.teams),
                 [&](Int item, std::optional<gpu::Bool> is_real) {
                   const Int offset = pitch == hop ? item : item / pitch * hop + item % pitch;
                   const Float sample = signal_.at(features_.clip, start + offset);
                   fft::guarded(is_real, [&] { tile_.store(item, sample); });
                 });
  }

  /// Of this thread's frame. Its team sums it, measured from the first sample.
  Float frame_mean() const {
    const Int thread = gpu::thread_index();
    const Int start = team() * frame_pitch(rule_);
    const Index sums = tile_samples(rule_, schedule_.teams);
    const int members = schedule_.team_threads;
    const Float base = tile_.load(start);
    const gpu::Variable own(Float(0));
    repeat(thread % members, rule_.frame_length, members,
           [&](Int i) { own.set(own.get() + (tile_.load(start + i) - base)); });
    tile_.store(sums + thread, own.get());
    gpu::barrier();
    const gpu::Variable total(Float(0));
    gpu::repeat(0, members, 1,
                [&](Int i) { total.set(total.get() + tile_.load(sums + team() * members + i)); });
    return mul_add(total.get(), 1.0 / static_cast<double>(rule_.frame_length), base);
  }

  /// Point j of a frame's complex transform.
  Point windowed(Int frame, Int j, const std::optional<Float>& mean) const {
    const Int start = frame * frame_pitch(rule_);
    const auto centred = [&](Int i) {
      const bool is_short = rule_.frame_length < recipe_.n_fft;
      const Float x = tile_.load(start + (is_short ? min(i, rule_.frame_length - 1) : i));
      return mean ? x - *mean : x;
    };
    const auto sample = [&](Int i) {
      if (rule_.frame_preemphasis == 0) return centred(i);
      return neg_mul_add(Float(rule_.frame_preemphasis), centred(max(i - 1, 0)), centred(i));
    };
    if (!rule_.pairs_samples()) return {sample(j) * window_.load(j), 0};
    const Point pair = rule_.has_plain_frames() && frame_pitch(rule_) % 2 == 0
                           ? fft::load_point(tile_, start + 2 * j)
                           : Point{sample(2 * j), sample(2 * j + 1)};
    const Point weights = fft::load_point(window_, 2 * j);
    return {pair.re * weights.re, pair.im * weights.im};
  }

  Float strength(const Point& bin) const {
    return recipe_.power == 1 ? sqrt(fft::power(bin) + recipe_.power_offset) : fft::power(bin);
  }

  /// Turns the samples in the tile into the strengths of [frame][bin].
  void take_spectra() const {
    const Index pitch = spectrum_pitch(rule_);
    const Index half = recipe_.n_fft / 2;
    const auto mean = recipe_.remove_mean ? std::optional(frame_mean()) : std::nullopt;
    const auto load = [&](Int frame, Int j) { return windowed(frame, j, mean); };
    const auto keep = [&](Int frame, Int k, const Point& bin) {
      when(k < half + 1, [&] { tile_.store(frame * pitch + k, strength(bin)); });
    };
    if (rule_.stand_in) return rule_.stand_in->record(declare_group(schedule_, tile_), load, keep);

    const fft::GroupTransform transform(schedule_, gpu::table("twiddles"), tile_);
    const gpu::Floats untangling = gpu::table("untangling");
    if (!rule_.pairs_samples()) return transform.run(load, keep);
    transform.run(load, [&](Int frame, Int k, const Point& bin) { transform.put(frame, k, bin); });
    gpu::barrier();

    // The powers wait in registers until every thread has read its bins.
    std::vector<std::function<void()>> stores;
    const Index pairs = half / 2 + 1;
    across_group(schedule_.teams * pairs, [&](Int item, std::optional<gpu::Bool> is_real) {
      const Int frame = item / pairs;
      const Int k = item % pairs;
      const auto bins =
          fft::untangle(transform.get(frame, k), transform.get(frame, (half - k) % half),
                        fft::load_point(untangling, 2 * k));
      stores.emplace_back([=, this, low = strength(bins[0]), high = strength(bins[1])] {
        fft::guarded(is_real, [&] {
          tile_.store(frame * pitch + k, low);
          tile_.store(frame * pitch + (half - k), high);
        });
      });
    });
    gpu::barrier();
    for (const auto& store : stores) store();
  }

  Float compressed(Float sum) const {
    if (!compression_.has_log) return larger(sum, compression_.floor);
    return select(std::max(recipe_.amin, recipe_.log_offset) < sum,
                  log2(sum) * compression_.per_octave, compression_.floor);
  }

  /// Neighbouring threads take neighbouring values of the recipe's layout.
  void store_log_mel(Int first_frame, const gpu::Variable<gpu::Type::real>& peak) const {
    const Index bands = recipe_.n_mels;
    repeat(gpu::thread_index(), bands * schedule_.teams, schedule_.group_threads(), [&](Int item) {
      const Int band = recipe_.time_major ? item % bands : item / schedule_.teams;
      const Int frame = recipe_.time_major ? item / bands : item % schedule_.teams;
      const Int first_bin = frame * spectrum_pitch(rule_) + bands_.load(3 * band);
      const Int first_weight = bands_.load(3 * band + 1);
      const gpu::Variable sum{Float(recipe_.log_offset)};
      repeat(0, bands_.load(3 * band + 2), 1, [&](Int i) {
        sum.set(mul_add(weights_.load(first_weight + i), tile_.load(first_bin + i), sum.get()));
      });
      const Float total = sum.get();
      const Float value = compressed(total);
      when(first_frame + frame < features_.columns, [&] {
        features_.memory.store(features_.at(band, first_frame + frame),
                               select(is_finite(total), value, to_nan(total)));
        peak.set(select(is_finite(total), larger(peak.get(), value), peak.get()));
      });
    });
  }

  const Recipe& recipe_;
  const FrameRule& rule_;
  const fft::GroupSchedule& schedule_;
  Compression compression_{recipe_};

  // Initialised in this order, which is that of a launch's arrays and of its scalars.
  Signal signal_{rule_, /*may_wrap=*/false};
  Features features_;
  gpu::Floats peaks_ = gpu::output("peaks");
  gpu::Floats window_ = gpu::table("window");
  gpu::Ints bands_{"bands", gpu::Space::table};
  gpu::Floats weights_ = gpu::table("weights");
  gpu::Floats tile_ = gpu::shared("tile", shared_floats(rule_, schedule_));
};

}  // namespace

fft::GroupSchedule schedule_frames(const FrameRule& rule, const gpu::Limits& limits) {
  fft::GroupSchedule schedule =
      rule.stand_in ? schedule_stand_in(*rule.stand_in, limits)
                    : fft::make_group_schedule(rule.points(), limits, {.teams = kWantedFrames});
  schedule.teams = static_cast<int>(std::bit_floor(static_cast<unsigned>(schedule.teams)));
  while (schedule.teams > 0 && 4 * shared_floats(rule, schedule) > limits.shared_bytes)
    schedule.teams /= 2;
  require(schedule.teams > 0, "n_fft is {}; expected a frame that fits {} bytes of shared memory",
          rule.n_fft(), limits.shared_bytes);
  return schedule;
}

GpuMelBank::GpuMelBank(const std::vector<MelFilter>& bank) {
  for (const MelFilter& filter : bank) {
    for (const Index entry : {filter.first_bin, std::ssize(weights), std::ssize(filter.weights)}) {
      bands.push_back(static_cast<std::int32_t>(entry));
    }
    weights.insert(weights.end(), filter.weights.begin(), filter.weights.end());
  }
}

gpu::Kernel make_log_mel_kernel(const Recipe& recipe, const FrameRule& rule,
                                const gpu::Limits& limits) {
  const fft::GroupSchedule schedule = schedule_frames(rule, limits);
  return gpu::record(fmt::format("log_mel_{}", recipe.n_fft), schedule.group_threads(),
                     [&] { LogMelKernel(recipe, rule, schedule).record(); });
}

}  // namespace twiddle::audio
