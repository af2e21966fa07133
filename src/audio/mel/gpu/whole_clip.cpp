#include "audio/mel/gpu/whole_clip.h"

#include <limits>

#include "audio/mel/gpu/dct.h"
#include "core/check.h"
#include "core/integer.h"
#include "gpu/reduce.h"

namespace twiddle::audio {
namespace {

using gpu::Float;
using gpu::Int;

constexpr int kThreads = 256;
/// Each group reads all of its clip's peaks, so there are not too many.
constexpr Index kMostGroups = 512;
constexpr Index kValuesPerGroup = 8192;
constexpr float kLowest = std::numeric_limits<float>::lowest() / 2;

Float add(Float a, Float b) { return a + b; }

class WholeClipKernel {
 public:
  explicit WholeClipKernel(const WholeClipStep& step) : step_(step) {}

  void record_peaks() const {
    const gpu::Variable peak{Float(kLowest)};
    for_each_value([&](Int /*at*/, Float value) {
      when(is_finite(value), [&] { peak.set(larger(peak.get(), value)); });
    });
    const Float largest = across_group(peak.get(), gpu::larger);
    when(equal(gpu::thread_index(), 0), [&] { peaks_.store(gpu::group_index(), largest); });
  }

  void record_rescaling() const {
    const Float floor = clip_floor();
    for_each_value([&](Int at, Float value) {
      when(
          is_finite(value), [&] { store(at, larger(value, floor)); },
          [&] { finish_padding(at, value); });
    });
  }

  /// A group takes some neighbouring runs of frames.
  void record_clamping(bool is_time_major) const {
    const Float floor = clip_floor();
    const Int runs = gpu::scalar("runs");
    const Int run_frames = gpu::scalar("run_frames");
    const Int troughs = gpu::scalar("troughs") + features_.clip * clip_peaks_;
    const Int first_run = features_.group_in_clip * runs;
    const Int end_run = min(first_run + runs, clip_peaks_);
    const gpu::Variable depth{Float(kLowest)};
    repeat(first_run, end_run, 1,
           [&](Int run) { depth.set(larger(depth.get(), -peaks_.load(troughs + run))); });
    when(-depth.get() < floor, [&] {
      const Int first = first_run * run_frames;
      const Int frames = min(end_run * run_frames, features_.columns) - first;
      const Float rescaled = mul_add(floor, step_.scale, step_.offset);
      const auto place_of = [&](Int item) {
        return is_time_major ? features_.at(item % features_.rows, first + item / features_.rows)
                             : features_.at(item / frames, first + item % frames);
      };
      for_each_value(0, 1, features_.rows * frames, place_of, [&](Int at, Float value) {
        when(value < rescaled, [&] {
          features_.memory.store(at, select(value < kLowest, Float(step_.padding), rescaled));
        });
      });
    });
  }

  /// A thread takes one frame's group of MFCCs. Padding stays marked if a step `is_followed`.
  void record_mfcc(Index n_mels, bool is_followed) const {
    const gpu::Floats bands = gpu::input("bands");
    const gpu::Floats weights = gpu::table("weights");
    const Int first = features_.clip * gpu::scalar("bands_clip_stride");
    const Int band_stride = gpu::scalar("band_stride");
    const Int frame_stride = gpu::scalar("frame_stride");
    const Float floor = clip_floor();
    const Int count = (features_.rows + (Dct::kGroup - 1)) / Dct::kGroup * features_.columns;
    const Int start = features_.group_in_clip * kThreads + gpu::thread_index();
    repeat(start, count, features_.clip_groups * kThreads, [&](Int item) {
      const Int group = item / features_.columns;
      const Int frame = item % features_.columns;
      const Int column = first + frame * frame_stride;
      const auto mfccs =
          sum_mfccs(weights, n_mels, group * Dct::kGroup, Dct::kGroup, [&](Int band) {
            const Float value = bands.load(column + band * band_stride);
            return select(is_finite(value), larger(value, floor), value);
          });
      const Float lowest_band = bands.load(column);
      const Float padding = is_followed ? lowest_band : Float(step_.padding);
      for (int i = 0; i < Dct::kGroup; ++i) {
        const Int row = group * Dct::kGroup + i;
        when(row < features_.rows, [&] {
          features_.memory.store(features_.at(row, frame),
                                 select(lowest_band < kLowest, padding, mfccs[i]));
        });
      }
    });
  }

  /// A group takes one band.
  void record_standardizing() const {
    const Float floor = clip_floor();
    const auto for_each_frame = [&](FunctionRef<void(Int, Float)> body) {
      repeat(gpu::thread_index(), features_.columns, kThreads, [&](Int frame) {
        const Int at = features_.at(features_.group_in_clip, frame);
        const Float value = features_.memory.load(at);
        when(is_finite(value), [&] { body(at, larger(value, floor)); });
      });
    };
    const auto sums_of = [&](FunctionRef<std::array<Float, 2>(Float)> terms) {
      const gpu::Variable first(Float(0));
      const gpu::Variable second(Float(0));
      for_each_frame([&](Int /*at*/, Float value) {
        const std::array<Float, 2> term = terms(value);
        first.set(first.get() + term[0]);
        second.set(second.get() + term[1]);
      });
      return std::array{across_group(first.get(), add), across_group(second.get(), add)};
    };
    // The second pass corrects the first one's mean.
    const auto totals = sums_of([](Float x) { return std::array{Float(1), x}; });
    const Float count = totals[0];
    const Float rough = totals[1] / count;
    const auto moments =
        sums_of([&](Float x) { return std::array{x - rough, (x - rough) * (x - rough)}; });
    const Float error = moments[0] / count;
    const Float variance = larger(neg_mul_add(error, moments[0], moments[1]), 0) / (count - 1);
    const Float deviation = sqrt(variance) + WholeClipStep::kLeastDeviation;
    for_each_frame([&](Int at, Float x) {
      store(at, select(Float(1) < count, (x - rough - error) / deviation, to_nan(x)));
    });
    repeat(gpu::thread_index(), features_.columns, kThreads, [&](Int frame) {
      const Int at = features_.at(features_.group_in_clip, frame);
      finish_padding(at, features_.memory.load(at));
    });
  }

 private:
  Float across_group(Float value, Float (*combine)(Float, Float)) const {
    const Float result = gpu::reduce(value, combine, partial_, kThreads);
    gpu::barrier();
    return result;
  }

  Float clip_floor() const {
    if (!step_.clamps) return kLowest;
    const gpu::Variable peak{Float(kLowest)};
    repeat(gpu::thread_index(), clip_peaks_, kThreads, [&](Int i) {
      peak.set(larger(peak.get(), peaks_.load(features_.clip * clip_peaks_ + i)));
    });
    return across_group(peak.get(), gpu::larger) * step_.peak_factor - step_.range;
  }

  void store(Int at, Float value) const {
    features_.memory.store(at, mul_add(value, step_.scale, step_.offset));
  }

  void finish_padding(Int at, Float value) const {
    when(value < kLowest, [&] { features_.memory.store(at, step_.padding); });
  }

  /// The group's share of the clip's values.
  void for_each_value(FunctionRef<void(Int at, Float value)> body) const {
    const auto place_of = [&](Int item) {
      return features_.at(item / features_.columns, item % features_.columns);
    };
    for_each_value(features_.group_in_clip, features_.clip_groups,
                   features_.rows * features_.columns, place_of, body);
  }

  /// One group's share of `count`. Several loads are in flight before the first is used.
  void for_each_value(Int group, Int groups, Int count, FunctionRef<Int(Int)> place_of,
                      FunctionRef<void(Int at, Float value)> body) const {
    constexpr int kRounds = 8;
    const Int first = group * (kRounds * kThreads) + gpu::thread_index();
    repeat(first, count, groups * (kRounds * kThreads), [&](Int start) {
      std::array<Int, kRounds> at;
      std::array<Float, kRounds> values;
      for (int round = 0; round < kRounds; ++round) {
        const Int item = start + round * kThreads;
        at[round] = place_of(select(item < count, item, start));
        values[round] = features_.memory.load(at[round]);
      }
      for (int round = 0; round < kRounds; ++round) {
        when(start + round * kThreads < count, [&] { body(at[round], values[round]); });
      }
    });
  }

  const WholeClipStep& step_;

  Features features_;
  gpu::Floats peaks_ = gpu::output("peaks");
  Int clip_peaks_ = gpu::scalar("clip_peaks");
  gpu::Floats partial_ = gpu::shared("partial", kThreads);
};

/// With its closest values along the rows.
Features::Batch in_memory_order(Features::Batch features) {
  const Shape shape = features.matrix.shape();
  const Strides strides = features.matrix.strides();
  if (std::abs(strides[1]) > std::abs(strides[0]))
    features.matrix = {{shape[1], shape[0]}, {strides[1], strides[0]}};
  return features;
}

Index groups_for(Index values) { return std::min(ceil_div(values, kValuesPerGroup), kMostGroups); }

gpu::Arguments arguments_for(const Features::Batch& features, Index groups,
                             const WholeClip::Peaks& peaks) {
  gpu::Arguments arguments;
  return features.describe(arguments, groups)
      .add({{"peaks", peaks.memory}, {"clip_peaks", peaks.per_clip}});
}

struct GpuStepKernels {
  explicit GpuStepKernels(const Recipe& recipe) {
    const WholeClipStep step(recipe);
    const WholeClipStep last = defers_dct(recipe) ? step.unclamped() : step;
    if (step.clamps)
      peaks = gpu::record("clip_peaks", kThreads, [&] { WholeClipKernel(step).record_peaks(); });
    if (defers_dct(recipe)) {
      mfcc = gpu::record("mfcc", kThreads, [&] {
        WholeClipKernel(step).record_mfcc(recipe.n_mels, !last.is_nothing());
      });
    }
    if (step.clamps && step.scale > 0 && !step.standardizes && !recipe.n_mfcc)
      clamp = gpu::record("clamp", kThreads,
                          [&] { WholeClipKernel(step).record_clamping(recipe.time_major); });
    if (last.is_nothing()) return;
    last_step = gpu::record("whole_clip", kThreads, [&] {
      const WholeClipKernel kernel(last);
      last.standardizes ? kernel.record_standardizing() : kernel.record_rescaling();
    });
  }

  std::optional<gpu::Kernel> peaks;
  std::optional<gpu::Kernel> mfcc;
  std::optional<gpu::Kernel> clamp;
  std::optional<gpu::Kernel> last_step;
};

}  // namespace

std::vector<gpu::Kernel> make_whole_clip_kernels(const Recipe& recipe) {
  const GpuStepKernels all(recipe);
  std::vector<gpu::Kernel> kernels;
  for (const auto* const kernel : {&all.last_step, &all.peaks, &all.mfcc, &all.clamp})
    if (*kernel) kernels.push_back(**kernel);
  return kernels;
}

WholeClip::WholeClip(const Recipe& recipe, gpu::Runtime& runtime)
    : standardizes_(recipe.standardize), loop_rounds_(runtime.limits().loop_rounds) {
  const GpuStepKernels kernels(recipe);
  if (kernels.peaks) peaks_ = &runtime.compile(*kernels.peaks);
  if (kernels.mfcc) mfcc_ = &runtime.compile(*kernels.mfcc);
  if (kernels.clamp) clamp_ = &runtime.compile(*kernels.clamp);
  if (kernels.last_step) last_step_ = &runtime.compile(*kernels.last_step);
}

WholeClip::Peaks WholeClip::find_peaks(const Features::Batch& bands, const Peaks& room,
                                       Stream stream) const {
  if (peaks_ == nullptr) return room;
  const Peaks found{room.memory, std::min(groups_for(bands.matrix.size()), room.per_clip)};
  peaks_->launch(bands.clips * found.per_clip,
                 arguments_for(in_memory_order(bands), found.per_clip, found), stream);
  return found;
}

void WholeClip::clamp(const Features::Batch& features, const Peaks& extremes, Index frames,
                      Stream stream) const {
  const Index runs = ceil_div(extremes.per_clip, groups_for(features.matrix.size()));
  const Index groups = ceil_div(extremes.per_clip, runs);
  clamp_->launch(features.clips * groups,
                 arguments_for(features, groups, extremes)
                     .add({{"runs", runs},
                           {"run_frames", frames},
                           {"troughs", features.clips * extremes.per_clip}}),
                 stream);
}

void WholeClip::apply(const Features::Batch& bands, const Peaks& peaks, const gpu::Binding& dct,
                      const Features::Batch& features, Stream stream) const {
  const Index rows = features.matrix.shape()[0];
  const Index frames = features.matrix.shape()[1];
  if (mfcc_ != nullptr) {
    // Each group reads all of its clip's peaks, so a long clip's threads take several frames.
    const Index items = ceil_div(rows, Dct::kGroup) * frames;
    const Index most_rounds = std::max<Index>(loop_rounds_ / 3 / bands.matrix.shape()[0], 1);
    const Index groups = std::max(std::min(ceil_div(items, kThreads), kMostGroups),
                                  ceil_div(ceil_div(items, kThreads), most_rounds));
    const Strides& strides = bands.matrix.strides();
    mfcc_->launch(features.clips * groups,
                  arguments_for(features, groups, peaks)
                      .add({{"bands", bands.memory},
                            {"weights", dct},
                            {"bands_clip_stride", bands.clip_stride},
                            {"band_stride", strides[0]},
                            {"frame_stride", strides[1]}}),
                  stream);
  }
  if (last_step_ == nullptr) return;
  const Index most_frames = loop_rounds_ / 5 * kThreads;
  require(!standardizes_ || frames <= most_frames,
          "a clip has {} frames; expected at most {} to standardize on this adapter", frames,
          most_frames);
  const Index groups = standardizes_ ? rows : groups_for(rows * frames);
  last_step_->launch(
      features.clips * groups,
      arguments_for(standardizes_ ? features : in_memory_order(features), groups, peaks), stream);
}

}  // namespace twiddle::audio
