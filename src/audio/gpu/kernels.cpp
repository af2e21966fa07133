#include "audio/gpu/kernels.h"

#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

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
constexpr float kLowest = std::numeric_limits<float>::lowest() / 2;

/// Overlapping frames share their samples in shared memory, and the gaps between others are
/// skipped.
Index frame_pitch(const Recipe& recipe) { return std::min(recipe.hop_length, recipe.n_fft); }

Index tile_samples(const Recipe& recipe, Index frames) {
  return (frames - 1) * frame_pitch(recipe) + recipe.n_fft;
}

/// Odd, so that threads on neighbouring frames read different banks.
Index spectrum_pitch(const Recipe& recipe) { return (recipe.n_fft / 2 + 1) | 1; }

/// The samples, the transform, the spectra and the peaks take turns in the same memory.
Index shared_floats(const Recipe& recipe, const fft::GroupSchedule& schedule) {
  return std::max({tile_samples(recipe, schedule.teams), schedule.shared_reals(),
                   schedule.teams * spectrum_pitch(recipe), Index{schedule.group_threads()}});
}

/// One group's share of the features.
struct Features {
  gpu::Floats memory;
  Int clip_groups = gpu::scalar("clip_groups");
  Int frames = gpu::scalar("frames");
  Int clip_stride = gpu::scalar("features_clip_stride");
  Int band_stride = gpu::scalar("band_stride");
  Int frame_stride = gpu::scalar("frame_stride");
  Int clip = gpu::group_index() / clip_groups;
  Int group_in_clip = gpu::group_index() % clip_groups;

  Int at(Int band, Int frame) const {
    return clip * clip_stride + band * band_stride + frame * frame_stride;
  }
};

class LogMelKernel {
 public:
  LogMelKernel(const Recipe& recipe, const fft::GroupSchedule& schedule)
      : recipe_(recipe), schedule_(schedule) {}

  void record() const {
    const gpu::Variable peak(log_floor());
    const Int first_frame = features_.group_in_clip * schedule_.teams;
    stage_samples(first_frame);
    gpu::barrier();
    power_spectra();
    gpu::barrier();
    store_log_mel(first_frame, peak);
    gpu::barrier();
    const Float largest = gpu::reduce(peak.get(), gpu::larger, tile_, schedule_.group_threads());
    when(equal(gpu::thread_index(), 0), [&] { peaks_.store(gpu::group_index(), largest); });
  }

 private:
  Float log_floor() const { return std::log10(recipe_.amin); }
  bool is_paired() const { return recipe_.n_fft % 2 == 0; }

  void across_group(Index count, FunctionRef<void(Int, std::optional<gpu::Bool>)> body) const {
    fft::for_each_round(gpu::thread_index(), schedule_.group_threads(), count, body);
  }

  /// Reads each sample of the tile once, with its padding. Loads are clamped, not branched around,
  /// so that all of a thread's are in flight together.
  void stage_samples(Int first_frame) const {
    const Index pitch = frame_pitch(recipe_);
    const Int start = first_frame * recipe_.hop_length - recipe_.n_fft / 2;
    across_group(tile_samples(recipe_, schedule_.teams), [&](Int item,
                                                             std::optional<gpu::Bool> is_real) {
      Int position =
          start +
          (pitch == recipe_.hop_length ? item : item / pitch * recipe_.hop_length + item % pitch);
      if (recipe_.pad_mode == PadMode::reflect) {
        position = max(position, -position);
        position = min(position, (length_ - 1) + (length_ - 1 - position));
      }
      const Int clamped = max(min(position, recorded_ - 1), 0);
      const Float sample = samples_.load(features_.clip * clip_stride_ + clamped * sample_stride_);
      const Float padded = select(both(-1 < position, position < recorded_), sample, 0);
      fft::guarded(is_real, [&] { tile_.store(item, padded); });
    });
  }

  /// Point j of a frame's complex transform.
  Point windowed(Int frame, Int j) const {
    const Int start = frame * frame_pitch(recipe_);
    if (!is_paired()) return {tile_.load(start + j) * window_.load(j), 0};
    const Int at = start + 2 * j;
    const Point pair = frame_pitch(recipe_) % 2 == 0 ? fft::load_point(tile_, at)
                                                     : Point{tile_.load(at), tile_.load(at + 1)};
    const Point weights = fft::load_point(window_, 2 * j);
    return {pair.re * weights.re, pair.im * weights.im};
  }

  /// Turns the samples in the tile into [frame][bin] power.
  void power_spectra() const {
    const Index pitch = spectrum_pitch(recipe_);
    const Index half = recipe_.n_fft / 2;
    const auto load = [this](Int frame, Int j) { return windowed(frame, j); };
    if (!is_paired()) {
      return transform_.run(load, [&](Int frame, Int k, const Point& bin) {
        when(k < half + 1, [&] { tile_.store(frame * pitch + k, fft::power(bin)); });
      });
    }
    transform_.run(load,
                   [this](Int frame, Int k, const Point& bin) { transform_.put(frame, k, bin); });
    gpu::barrier();

    // The powers wait in registers until every thread has read its bins.
    std::vector<std::function<void()>> stores;
    const Index pairs = half / 2 + 1;
    across_group(schedule_.teams * pairs, [&](Int item, std::optional<gpu::Bool> is_real) {
      const Int frame = item / pairs;
      const Int k = item % pairs;
      const auto bins =
          fft::untangle(transform_.get(frame, k), transform_.get(frame, (half - k) % half),
                        fft::load_point(untangling_, 2 * k));
      stores.emplace_back([=, this, low = fft::power(bins[0]), high = fft::power(bins[1])] {
        fft::guarded(is_real, [&] {
          tile_.store(frame * pitch + k, low);
          tile_.store(frame * pitch + (half - k), high);
        });
      });
    });
    gpu::barrier();
    for (const auto& store : stores) store();
  }

  /// Neighbouring threads take neighbouring frames of one band, so they share its weights.
  void store_log_mel(Int first_frame, const gpu::Variable<gpu::Type::real>& peak) const {
    repeat(
        gpu::thread_index(), recipe_.n_mels * schedule_.teams, schedule_.group_threads(),
        [&](Int item) {
          const Int band = item / schedule_.teams;
          const Int frame = item % schedule_.teams;
          const Int first_bin = frame * spectrum_pitch(recipe_) + bands_.load(3 * band);
          const Int first_weight = bands_.load(3 * band + 1);
          const gpu::Variable sum(Float(0));
          repeat(0, bands_.load(3 * band + 2), 1, [&](Int i) {
            sum.set(mul_add(weights_.load(first_weight + i), tile_.load(first_bin + i), sum.get()));
          });
          const Float power = sum.get();
          const Float value =
              select(recipe_.amin < power, log2(power) * (std::numbers::ln2 / std::numbers::ln10),
                     log_floor());
          when(first_frame + frame < features_.frames, [&] {
            features_.memory.store(features_.at(band, first_frame + frame),
                                   select(is_finite(power), value, to_nan(power)));
            peak.set(select(is_finite(power), larger(peak.get(), value), peak.get()));
          });
        });
  }

  const Recipe& recipe_;
  const fft::GroupSchedule& schedule_;

  // Initialised in this order, which is that of a launch's arrays and of its scalars.
  gpu::Floats samples_ = gpu::input("samples");
  Features features_{gpu::output("features")};
  gpu::Floats peaks_ = gpu::output("peaks");
  gpu::Floats window_ = gpu::table("window");
  gpu::Floats twiddles_ = gpu::table("twiddles");
  gpu::Floats untangling_ = gpu::table("untangling");
  gpu::Ints bands_{"bands", gpu::Space::table};
  gpu::Floats weights_ = gpu::table("weights");
  Int clip_stride_ = gpu::scalar("samples_clip_stride");
  Int sample_stride_ = gpu::scalar("sample_stride");
  Int recorded_ = gpu::scalar("recorded");
  Int length_ = gpu::scalar("padded_length");
  gpu::Floats tile_ = gpu::shared("tile", shared_floats(recipe_, schedule_));
  fft::GroupTransform transform_{schedule_, twiddles_, tile_};
};

}  // namespace

fft::GroupSchedule schedule_frames(const Recipe& recipe, const gpu::Limits& limits) {
  const Index points = recipe.n_fft % 2 == 0 ? recipe.n_fft / 2 : recipe.n_fft;
  fft::GroupSchedule schedule = fft::make_group_schedule(points, limits, {.teams = kWantedFrames});
  schedule.teams = static_cast<int>(std::bit_floor(static_cast<unsigned>(schedule.teams)));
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

gpu::Kernel make_log_mel_kernel(const Recipe& recipe, const gpu::Limits& limits) {
  const fft::GroupSchedule schedule = schedule_frames(recipe, limits);
  return gpu::record(fmt::format("log_mel_{}", recipe.n_fft), schedule.group_threads(),
                     [&] { LogMelKernel(recipe, schedule).record(); });
}

gpu::Kernel make_whole_clip_kernel() {
  return gpu::record("whole_clip", kWholeClipThreads, [] {
    const Features features{gpu::output("features")};
    const gpu::Floats peaks = gpu::input("peaks");
    const Int bands = gpu::scalar("bands");
    const Int clip_peaks = gpu::scalar("clip_peaks");

    const gpu::Variable peak{Float(kLowest)};
    repeat(gpu::thread_index(), clip_peaks, kWholeClipThreads, [&](Int i) {
      peak.set(larger(peak.get(), peaks.load(features.clip * clip_peaks + i)));
    });
    const Float floor = gpu::reduce(peak.get(), gpu::larger,
                                    gpu::shared("partial", kWholeClipThreads), kWholeClipThreads) -
                        kClipRange;

    // Four loads are in flight before the first is used.
    constexpr int kRounds = 4;
    const Int count = bands * features.frames;
    const Int first = features.group_in_clip * (kRounds * kWholeClipThreads) + gpu::thread_index();
    repeat(first, count, features.clip_groups * (kRounds * kWholeClipThreads), [&](Int start) {
      std::array<Int, kRounds> at;
      std::array<Float, kRounds> values;
      for (int round = 0; round < kRounds; ++round) {
        const Int item = start + round * kWholeClipThreads;
        const Int own = select(item < count, item, start);
        at[round] = features.at(own / features.frames, own % features.frames);
        values[round] = features.memory.load(at[round]);
      }
      for (int round = 0; round < kRounds; ++round) {
        when(both(start + round * kWholeClipThreads < count, is_finite(values[round])), [&] {
          features.memory.store(at[round], mul_add(larger(values[round], floor), kClipScale,
                                                   kClipShift * kClipScale));
        });
      }
    });
  });
}

}  // namespace twiddle::audio
