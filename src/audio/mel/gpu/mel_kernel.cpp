#include "audio/mel/gpu/mel_kernel.h"

#include <bit>
#include <functional>
#include <limits>

#include "audio/frames/gpu/signal.h"
#include "audio/frames/gpu/stand_in_group.h"
#include "audio/mel/gpu/dct.h"
#include "audio/mel/gpu/features.h"
#include "audio/mel/recipe.h"
#include "core/check.h"
#include "fft/butterfly.h"
#include "fft/gpu/group_transform.h"

namespace twiddle::audio {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

/// Sixteen frames make each band's store two whole sectors.
constexpr int kWantedFrames = 16;
/// The threads that gather a group's extremes.
constexpr int kGatherers = 16;

/// Where a group's samples are in shared memory. Overlapping frames share theirs, and the gaps
/// between others are skipped.
struct SampleTile {
  SampleTile(const FrameRule& rule, const fft::GroupSchedule& schedule)
      : hop(std::min(rule.hop_length, rule.frame_length)),
        count((schedule.teams - 1) * hop + rule.frame_length) {
    if (!schedule.is_interleaved || schedule.teams == 1 || hop % 2 != 0 || hop < 32) return;
    const Index share = std::max(32 / schedule.teams, 2);
    pad = fft::gap_to_bank(hop, share, 2 * share);
  }

  template <class Integer>
  Integer slot(Integer sample) const {
    return pad == 0 ? sample : sample + sample / hop * pad;
  }
  Int at(Int frame, Int i) const { return frame * (hop + pad) + slot(i); }
  Index size() const { return slot(count - 1) + 1; }

  Index hop;
  Index count;
  /// After each hop, so that threads on neighbouring frames read pairs from different banks.
  Index pad = 0;
};

Index spectrum_pitch(const FrameRule& rule) { return rule.bins() | 1; }

bool fuses_dct(const Recipe& recipe) { return recipe.n_mfcc && !defers_dct(recipe); }

/// Of the bands that wait after the spectra, for the DCT or to be stored frame by frame.
Index band_pitch(const Recipe& recipe) {
  return fuses_dct(recipe) ? dct_bands(recipe) | 1 : recipe.time_major ? recipe.n_mels | 1 : 0;
}

/// The samples with their partial sums, the transform, the spectra and the peaks take turns in the
/// same memory.
Index shared_floats(const Recipe& recipe, const FrameRule& rule,
                    const fft::GroupSchedule& schedule) {
  const Index threads = schedule.group_threads();
  const bool sums_frames = rule.detrend != Detrend::none || recipe.use_energy;
  return std::max(
      {SampleTile(rule, schedule).size() + (sums_frames ? threads : 0), schedule.shared_reals(),
       schedule.teams * (spectrum_pitch(rule) + band_pitch(recipe)), 2 * (threads + kGatherers)});
}

class LogMelKernel {
 public:
  LogMelKernel(const Recipe& recipe, const FrameRule& rule, const fft::GroupSchedule& schedule)
      : recipe_(recipe), rule_(rule), schedule_(schedule) {
    const gpu::Variable recorded(signal_.recorded());
    const gpu::Variable length(signal_.length());
    const gpu::Variable frames(own_frames_);
    when(has_extents_, [&] {
      recorded.set(extents_.load(3 * features_.clip));
      length.set(extents_.load(3 * features_.clip + 1));
      frames.set(extents_.load(3 * features_.clip + 2));
    });
    signal_.set_extent(recorded.get(), length.get());
    own_frames_ = frames.get();
  }

  void record() const {
    when(first_frame_ < own_frames_, [&] { record_own_frames(); });
    when(own_frames_ < min(first_frame_ + schedule_.teams, features_.columns), [&] {
      depth_.set(kLargest);
      for_each_value(first_pass_rows(recipe_), [&](Int row, Int frame) {
        const Int column = first_frame_ + frame;
        when(both(own_frames_ - 1 < column, column < features_.columns),
             [&] { features_.memory.store(features_.at(row, column), padding_); });
      });
    });
    if (recipe_.top_db) store_extremes();
  }

 private:
  void record_own_frames() const {
    stage_samples();
    gpu::barrier();
    const auto mean = recipe_.remove_mean ? std::optional(frame_mean()) : std::nullopt;
    const auto energy = recipe_.use_energy ? std::optional(frame_energy(mean)) : std::nullopt;
    take_spectra(mean);
    gpu::barrier();
    if (fuses_dct(recipe_)) return store_mfcc(energy);
    const auto store = [&](Int band, Int frame, Float sum) {
      const Float value = compressed(sum);
      when(first_frame_ + frame < own_frames_, [&] {
        features_.memory.store(features_.at(band, first_frame_ + frame),
                               or_nan(sum, mul_add(value, scale_, offset_)));
        if (!recipe_.top_db) return;
        peak_.set(select(is_finite(sum), larger(peak_.get(), value), peak_.get()));
        depth_.set(select(is_finite(sum), larger(depth_.get(), -value), depth_.get()));
      });
    };
    if (!recipe_.time_major) return for_each_band(store);
    for_each_band([&](Int band, Int frame, Float sum) { tile_.store(band_at(band, frame), sum); });
    gpu::barrier();
    for_each_value(recipe_.n_mels, [&](Int band, Int frame) {
      store(band, frame, tile_.load(band_at(band, frame)));
    });
  }

  /// In two steps, with both extremes at once.
  void store_extremes() const {
    const Int thread = gpu::thread_index();
    const Index threads = schedule_.group_threads();
    const Index gatherers = std::min<Index>(kGatherers, threads);
    const auto largest_of = [&](Int first, Index count, Index step) {
      Point most = fft::load_point(tile_, 2 * first);
      for (Index i = step; i < count; i += step) {
        const Point other =
            fft::load_point(tile_, 2 * (step == 1 ? first + i : min(first + i, count - 1)));
        most = {larger(most.re, other.re), larger(most.im, other.im)};
      }
      return most;
    };
    gpu::barrier();
    fft::store_point(tile_, 2 * thread, {peak_.get(), depth_.get()});
    gpu::barrier();
    when(thread < gatherers, [&] {
      fft::store_point(tile_, 2 * (threads + thread), largest_of(thread, threads, gatherers));
    });
    gpu::barrier();
    when(equal(thread, 0), [&] {
      const Point most = largest_of(threads, gatherers, 1);
      peaks_.store(gpu::group_index(), most.re);
      peaks_.store(troughs_ + gpu::group_index(), -most.im);
    });
  }

  Int team() const { return schedule_.team_and_member(gpu::thread_index())[0]; }
  Int member() const { return schedule_.team_and_member(gpu::thread_index())[1]; }

  Int strength_at(Int frame, Int k) const {
    return schedule_.is_interleaved ? k * schedule_.teams + frame
                                    : frame * spectrum_pitch(rule_) + k;
  }
  Int band_at(Int band, Int frame) const {
    return schedule_.teams * spectrum_pitch(rule_) + frame * band_pitch(recipe_) + band;
  }

  void across_group(Index count, FunctionRef<void(Int, std::optional<gpu::Bool>)> body) const {
    fft::for_each_round(gpu::thread_index(), schedule_.group_threads(), count, body);
  }

  /// Works out each sample of the tile once.
  void stage_samples() const {
    const Index hop = rule_.hop_length;
    const Int start = signal_.frame_start(first_frame_);
    const auto stage = [&](Float (Signal::*sample_at)(Int, Int) const) {
      across_group(samples_.count, [&](Int item, std::optional<gpu::Bool> is_real) {
        const Int offset =
            samples_.hop == hop ? item : item / samples_.hop * hop + item % samples_.hop;
        const Float sample = (signal_.*sample_at)(features_.clip, start + offset);
        fft::guarded(is_real, [&] { tile_.store(samples_.slot(item), sample); });
      });
    };
    if (rule_.changes_signal()) return stage(&Signal::at);
    when(
        signal_.is_recorded(start, (schedule_.teams - 1) * hop + rule_.frame_length),
        [&] { stage(&Signal::recorded_at); }, [&] { stage(&Signal::at); });
  }

  /// Over the samples of this thread's frame, by its team.
  Float frame_sum(FunctionRef<Float(Float)> term) const {
    const auto partial_at = [&](Int member) {
      return samples_.size() + member * schedule_.teams + team();
    };
    const int members = schedule_.team_threads;
    const gpu::Variable own(Float(0));
    repeat(member(), rule_.frame_length, members,
           [&](Int i) { own.set(own.get() + term(tile_.load(samples_.at(team(), i)))); });
    tile_.store(partial_at(member()), own.get());
    gpu::barrier();
    const gpu::Variable total(Float(0));
    gpu::repeat(0, members, 1, [&](Int i) { total.set(total.get() + tile_.load(partial_at(i))); });
    return total.get();
  }

  /// It is measured from the first sample.
  Float frame_mean() const {
    const Float base = tile_.load(samples_.at(team(), 0));
    return mul_add(frame_sum([&](Float x) { return x - base; }),
                   1.0 / static_cast<double>(rule_.frame_length), base);
  }

  Float frame_energy(const std::optional<Float>& mean) const {
    if (mean) gpu::barrier();  // Its partial sums have been read.
    const Float centre = mean ? *mean : Float(0);
    return mul_add(frame_sum([&](Float x) { return (x - centre) * (x - centre); }),
                   recipe_.gain * recipe_.gain, recipe_.log_offset);
  }

  /// Point j of a frame's complex transform.
  Point windowed(Int frame, Int j, const std::optional<Float>& mean) const {
    const auto centred = [&](Int i) {
      const bool is_short = rule_.frame_length < recipe_.n_fft;
      const Float x = tile_.load(samples_.at(frame, is_short ? min(i, rule_.frame_length - 1) : i));
      return mean ? x - *mean : x;
    };
    const auto sample = [&](Int i) {
      if (rule_.frame_preemphasis == 0) return centred(i);
      return neg_mul_add(Float(rule_.frame_preemphasis), centred(max(i - 1, 0)), centred(i));
    };
    if (!rule_.pairs_samples()) return {sample(j) * window_.load(j), 0};
    const auto loaded_together = [&] {
      Point pair =
          fft::load_point(tile_, samples_.at(frame, 2 * min(j, rule_.frame_length / 2 - 1)));
      if (mean) pair = {pair.re - *mean, pair.im - *mean};
      if (rule_.frame_preemphasis == 0) return pair;
      const Float factor = rule_.frame_preemphasis;
      return Point{neg_mul_add(factor, centred(max(2 * j - 1, 0)), pair.re),
                   neg_mul_add(factor, pair.re, pair.im)};
    };
    const Point pair = samples_.hop % 2 == 0 && rule_.frame_length % 2 == 0
                           ? loaded_together()
                           : Point{sample(2 * j), sample(2 * j + 1)};
    const Point weights = fft::load_point(window_, 2 * j);
    return {pair.re * weights.re, pair.im * weights.im};
  }

  Float strength(const Point& bin) const {
    return recipe_.power == 1 ? sqrt(fft::power(bin) + recipe_.power_offset) : fft::power(bin);
  }

  /// Turns the samples in the tile into the strengths of their bins.
  void take_spectra(const std::optional<Float>& mean) const {
    const Index half = recipe_.n_fft / 2;
    const auto load = [&](Int frame, Int j) { return windowed(frame, j, mean); };
    const auto keep = [&](Int frame, Int k, const Point& bin) {
      when(k < half + 1, [&] { tile_.store(strength_at(frame, k), strength(bin)); });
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
      const Int frame = item % schedule_.teams;
      const Int k = item / schedule_.teams;
      const auto bins =
          fft::untangle(transform.get(frame, k), transform.get(frame, (half - k) % half),
                        fft::load_point(untangling, 2 * k));
      stores.emplace_back([=, this, low = strength(bins[0]), high = strength(bins[1])] {
        fft::guarded(is_real, [&] {
          tile_.store(strength_at(frame, k), low);
          tile_.store(strength_at(frame, half - k), high);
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

  static Float or_nan(Float sum, Float value) { return select(is_finite(sum), value, to_nan(sum)); }

  /// Neighbouring threads take neighbouring values of the recipe's layout.
  void for_each_value(Index rows, FunctionRef<void(Int row, Int frame)> body) const {
    repeat(gpu::thread_index(), rows * schedule_.teams, schedule_.group_threads(), [&](Int item) {
      const Int row = recipe_.time_major ? item % rows : item / schedule_.teams;
      const Int frame = recipe_.time_major ? item / rows : item % schedule_.teams;
      body(row, frame);
    });
  }

  /// Neighbouring threads take neighbouring frames.
  void for_each_band(FunctionRef<void(Int band, Int frame, Float sum)> body) const {
    const Int frame = gpu::thread_index() % schedule_.teams;
    repeat(gpu::thread_index() / schedule_.teams, recipe_.n_mels, schedule_.team_threads,
           [&](Int band) {
             const Int first_bin = bands_.load(3 * band);
             const Int first_weight = bands_.load(3 * band + 1);
             const gpu::Variable sum{Float(recipe_.log_offset)};
             repeat(0, bands_.load(3 * band + 2), 2, [&](Int i) {
               const auto [even, odd] = weights_.load_pair(first_weight + i);
               const Float low =
                   tile_.load(strength_at(frame, min(first_bin + i, rule_.bins() - 1)));
               const Float high =
                   tile_.load(strength_at(frame, min(first_bin + i + 1, rule_.bins() - 1)));
               sum.set(mul_add(odd, high, mul_add(even, low, sum.get())));
             });
             body(band, frame, sum.get());
           });
  }

  void store_mfcc(const std::optional<Float>& energy) const {
    const Index bands = dct_bands(recipe_);
    const auto keep = [&](Int band, Int frame, Float sum) {
      tile_.store(band_at(band, frame), or_nan(sum, compressed(sum)));
    };
    for_each_band(keep);
    if (energy) when(equal(member(), 0), [&] { keep(recipe_.n_mels, team(), *energy); });
    gpu::barrier();
    for_each_value(feature_rows(recipe_), [&](Int k, Int frame) {
      const auto load = [&](Int band) { return tile_.load(band_at(band, frame)); };
      const Float mfcc = sum_mfccs(weights_, bands, k, 1, load)[0];
      when(first_frame_ + frame < own_frames_,
           [&] { features_.memory.store(features_.at(k, first_frame_ + frame), mfcc); });
    });
  }

  static constexpr float kLargest = std::numeric_limits<float>::max();

  const Recipe& recipe_;
  const FrameRule& rule_;
  const fft::GroupSchedule& schedule_;
  Compression compression_{recipe_};
  SampleTile samples_{rule_, schedule_};

  Signal signal_{rule_, /*may_wrap=*/!recipe_.snip_edges};
  Features features_;
  gpu::Ints extents_{"extents", gpu::Space::input};
  gpu::Bool has_extents_ = gpu::flag("has_extents");
  Int own_frames_ = gpu::scalar("own_frames");
  Float padding_ = gpu::real_scalar("padding");
  gpu::Floats peaks_ = gpu::output("peaks");
  gpu::Floats window_ = gpu::table("window");
  gpu::Ints bands_{"bands", gpu::Space::table};
  gpu::Floats weights_ = gpu::table("weights");
  gpu::Floats tile_ = gpu::shared("tile", shared_floats(recipe_, rule_, schedule_));
  Float scale_ = gpu::real_scalar("scale");
  Float offset_ = gpu::real_scalar("offset");
  Int troughs_ = gpu::scalar("troughs");
  Int first_frame_ = features_.group_in_clip * schedule_.teams;
  /// This thread's largest finite value, and the negative of its least.
  gpu::Variable<gpu::Type::real> peak_{Float(compression_.floor)};
  gpu::Variable<gpu::Type::real> depth_{Float(-kLargest)};
};

}  // namespace

fft::GroupSchedule schedule_frames(const Recipe& recipe, const FrameRule& rule,
                                   const gpu::Limits& limits) {
  for (int frames = kWantedFrames; frames > 0; frames /= 2) {
    fft::GroupSchedule schedule =
        rule.stand_in
            ? schedule_stand_in(*rule.stand_in, limits)
            : fft::make_group_schedule(
                  rule.points(), limits,
                  {.teams = frames, .is_interleaved = true, .threads = fft::kUsualThreads});
    if (rule.stand_in) schedule.teams = std::min(schedule.teams, frames);
    if (schedule.teams == frames &&
        4 * shared_floats(recipe, rule, schedule) <= limits.shared_bytes &&
        !(schedule.is_split && rule.pairs_samples()))
      return schedule;
  }
  reject("n_fft is {}; expected a frame that fits {} bytes of shared memory", rule.n_fft(),
         limits.shared_bytes);
}

/// Zeros around their weights give the bands that a warp takes together one even length, and
/// starts in different banks.
GpuMelBank::GpuMelBank(const std::vector<MelFilter>& bank, const Recipe& recipe, int frames)
    : weights(Dct(recipe).weights) {
  const Index together = std::max(32 / frames, 1);
  const auto zeros_before = [&](Index band) {
    const Index early = fft::gap_to_bank(band, bank[band].first_bin, together);
    return early > bank[band].first_bin ? 0 : early;
  };
  weights.resize(round_up(std::ssize(weights), 2));
  for (Index first = 0; first < std::ssize(bank); first += together) {
    const Index end = std::min<Index>(first + together, std::ssize(bank));
    Index length = 0;
    for (Index band = first; band < end; ++band)
      length = std::max(length, round_up(zeros_before(band) + std::ssize(bank[band].weights), 2));
    for (Index band = first; band < end; ++band) {
      const Index start = std::ssize(weights);
      for (const Index entry : {bank[band].first_bin - zeros_before(band), start, length})
        bands.push_back(static_cast<std::int32_t>(entry));
      weights.resize(start + length);
      std::ranges::copy(bank[band].weights, weights.begin() + start + zeros_before(band));
    }
  }
}

gpu::Kernel make_log_mel_kernel(const Recipe& recipe, const FrameRule& rule,
                                const gpu::Limits& limits) {
  const fft::GroupSchedule schedule = schedule_frames(recipe, rule, limits);
  gpu::Kernel kernel =
      gpu::record(fmt::format("log_mel_{}", recipe.n_fft), schedule.group_threads(),
                  [&] { LogMelKernel(recipe, rule, schedule).record(); });
  kernel.most_registers = schedule.most_points() <= 20 ? 96 : 128;
  return kernel;
}

}  // namespace twiddle::audio
