// The log-mel plan on the CPU: tables, and the sharing of clips among threads.
#include <algorithm>

#include "audio/frames/backend.h"
#include "audio/frames/cpu/division.h"
#include "audio/mel/cpu/mel_kernels.h"
#include "core/memory.h"
#include "core/scratch.h"
#include "simd/isa.h"

namespace twiddle::audio {

MelTables::MelTables(const Recipe& recipe, const FrameRule& rule,
                     const std::vector<MelFilter>& bank)
    : frames(rule),
      takes_root(recipe.power == 1),
      power_offset(static_cast<float>(recipe.power_offset)),
      n_mels(recipe.n_mels),
      log_offset(static_cast<float>(recipe.log_offset)),
      compression(recipe),
      dct(recipe),
      fuses_dct(dct && !defers_dct(recipe)),
      energy_weight(recipe.use_energy ? static_cast<float>(recipe.gain * recipe.gain) : 0) {
  for (Index first = 0; first < recipe.n_mels; first += kGroup) {
    const auto member = [&](int i) -> const MelFilter& {
      return bank[std::min(first + i, recipe.n_mels - 1)];
    };
    BandGroup& group = groups.emplace_back();
    for (int i = 0; i < kGroup; ++i)
      group.width = std::max<Index>(group.width, std::ssize(member(i).weights));

    const Index start = std::ssize(weights);
    weights.resize(start + group.width * kGroup, 0.0F);
    for (int i = 0; i < kGroup; ++i) {
      group.first_bin[i] = std::min(member(i).first_bin, frames.bins - group.width);
      Index bin = member(i).first_bin - group.first_bin[i];
      for (const double weight : member(i).weights) {
        weights[start + bin++ * kGroup + i] = static_cast<float>(weight);
      }
    }
  }
}

namespace {

void fill(Matrix<float> values, float value) {
  if (values.row_stride == 1 && values.column_stride != 1) values = values.transposed();
  if (values.row_stride == values.columns * values.column_stride)
    values = {values.data, 1, values.rows * values.columns, 0, values.column_stride};
  for (Index row = 0; row < values.rows; ++row) {
    float* const start = values.data + row * values.row_stride;
    if (values.column_stride == 1 && value == 0) {
      std::fill_n(start, values.columns, 0.0F);  // A memset.
    } else {
      for (Index i = 0; i < values.columns; ++i) start[i * values.column_stride] = value;
    }
  }
}

class CpuMel final : public MelBackend {
 public:
  CpuMel(const Recipe& recipe, const FrameRule& rule, const std::vector<MelFilter>& bank)
      : tables_(recipe, rule, bank),
        defers_dct_(defers_dct(recipe)),
        step_(recipe),
        last_step_(defers_dct_ ? step_.unclamped() : step_),
        slot_floats_(round_up(tables_.scratch_floats(kernels_.lanes), kAlignment)) {}

  void run(const View<const float>& samples, const Framings& framings, const View<float>& features,
           bool normalizes, const RunOptions& options) const override {
    const Batch clips(samples, features, samples.rank() - 1);
    const Division work = divide(clips.items(), framings.longest().frames, options.threads);
    const Scratch scratch(scratch_bytes(work), options.workspace);
    auto* const slots = reinterpret_cast<float*>(scratch.data());
    float* const peaks = slots + work.threads * slot_floats_;
    float* const kept_bands = peaks + work.threads * kPeaksPerThread;

    const auto task_of = [&](Index task, int slot) {
      const Index clip = task / work.pieces;
      const Index frames = framings.of(clip).frames;
      const auto padded = Matrix<float>::of(features, clips.offsets(clip).out);
      const Matrix<float> own = padded.some_columns({0, frames});
      const Index pitch = band_pitch(work.frames);
      const Index place = clips.items() == clips_kept(work) ? clip : slot;
      const Range piece = work.frames_of(task);
      return Task{.features = own,
                  .padding = padded.some_columns({frames, padded.columns}),
                  .bands = !defers_dct_ || !normalizes
                               ? own
                               : Matrix<float>{kept_bands + place * tables_.n_mels * pitch,
                                               tables_.n_mels, frames, pitch, 1},
                  .piece = {std::min(piece.begin, frames), std::min(piece.end, frames)},
                  .scratch = slots + slot * slot_floats_};
    };
    parallel_for(work.tasks, work.threads, [&](Index index, int slot) {
      const Task task = task_of(index, slot);
      const Clip<float> clip{tables_.frames.rule, framings.of(index / work.pieces),
                             samples.data() + clips.offsets(index / work.pieces).in,
                             samples.strides().back()};
      const float peak = kernels_.log_mel(tables_, clip, task.piece.begin,
                                          task.bands.some_columns(task.piece), task.scratch);
      if (work.pieces > 1) {
        peaks[index] = peak;
      } else if (normalizes) {
        finish(peak, task.bands, task.features, task.scratch);  // While it is in this core's cache.
      }
      if (task.padding.columns == 0) return;
      fill(task.padding.some_rows(share_of(task.padding.rows, work.pieces, index % work.pieces)),
           step_.padding);
    });
    if (work.pieces == 1 || !normalizes || step_.is_nothing()) return;

    const auto peak_of = [&](Index task) {
      const float* const of_clip = peaks + (task - task % work.pieces);
      return *std::max_element(of_clip, of_clip + work.pieces);
    };
    if (defers_dct_) {
      parallel_for(work.tasks, work.threads, [&](Index index, int slot) {
        const Task task = task_of(index, slot);
        kernels_.mfcc(tables_.dct, task.bands.some_columns(task.piece), step_.floor(peak_of(index)),
                      task.features.some_columns(task.piece), task.scratch);
      });
    }
    if (last_step_.is_nothing()) return;
    parallel_for(work.tasks, work.threads, [&](Index index, int slot) {
      const Task task = task_of(index, slot);
      const Range rows = share_of(task.features.rows, work.pieces, index % work.pieces);
      whole_clip_.normalize(last_step_, peak_of(index),
                            step_.standardizes ? task.features.some_rows(rows)
                                               : task.features.some_columns(task.piece));
    });
  }

  void normalize(const View<const float>& frames, const View<float>& features,
                 const RunOptions& options) const override {
    const Batch clips(frames, features, features.rank() - 2);
    const int threads = divide(clips.items(), features.shape().back(), options.threads).threads;
    const Scratch scratch(defers_dct_ ? threads * slot_floats_ * Index{sizeof(float)} : 0,
                          defers_dct_ ? options.workspace : nullptr);
    parallel_for(clips.items(), threads, [&](Index clip, int slot) {
      const auto bands = Matrix<const float>::of(frames, clips.offsets(clip).in);
      const auto padded = Matrix<float>::of(features, clips.offsets(clip).out);
      Range own{0, padded.columns};
      while (step_.standardizes && own.end > 0 &&
             bands.data[(own.end - 1) * bands.column_stride] == kPadding)
        --own.end;
      fill(padded.some_columns({own.end, padded.columns}), step_.padding);
      finish(
          step_.clamps ? whole_clip_.peak(bands.some_columns(own)) : 0, bands.some_columns(own),
          padded.some_columns(own),
          defers_dct_ ? reinterpret_cast<float*>(scratch.data()) + slot * slot_floats_ : nullptr);
    });
  }

  Index workspace_bytes(Index clips, Index frames, int threads) const override {
    return scratch_bytes(divide(clips, frames, threads));
  }

  std::string schedule() const override { return tables_.frames.schedule(kernels_.lanes); }

 private:
  static constexpr Index kPeaksPerThread = round_up(2 * kTasksPerThread, 16);

  /// One piece of a clip.
  struct Task {
    Matrix<float> features;  // Those of the clip's own frames.
    Matrix<float> padding;
    Matrix<float> bands;  // Where the first pass writes.
    Range piece;
    float* scratch;
  };

  /// The whole-clip step.
  void finish(float peak, const Matrix<const float>& bands, const Matrix<float>& features,
              float* scratch) const {
    if (defers_dct_) kernels_.mfcc(tables_.dct, bands, step_.floor(peak), features, scratch);
    if (!last_step_.is_nothing()) whole_clip_.normalize(last_step_, peak, features);
  }

  Division divide(Index clips, Index frames, int threads) const {
    return {clips, frames, tables_.frames.fft.length, kernels_.lanes, threads};
  }

  /// The clips whose bands may wait for a deferred DCT at one time: all, if they are cut in pieces.
  static Index clips_kept(const Division& work) {
    return std::min(work.tasks / work.pieces, kTasksPerThread * work.threads);
  }
  /// An odd number of cache lines, so that the rows do not collide.
  static Index band_pitch(Index frames) { return (ceil_div(frames, 16) | 1) * 16; }

  /// A slot for each thread, a peak for each piece, and the bands that wait.
  Index scratch_bytes(const Division& work) const {
    const Index bands =
        defers_dct_ ? clips_kept(work) * tables_.n_mels * band_pitch(work.frames) : 0;
    return (work.threads * (slot_floats_ + kPeaksPerThread) + bands) * Index{sizeof(float)};
  }

  MelKernels kernels_ = simd::dispatch<MelKernels>();
  WholeClipKernels whole_clip_ = simd::dispatch<WholeClipKernels>();
  MelTables tables_;
  bool defers_dct_;
  WholeClipStep step_;
  WholeClipStep last_step_;  // What any deferred DCT leaves of it.
  Index slot_floats_;
};

}  // namespace

std::unique_ptr<MelBackend> make_cpu_mel(const Recipe& recipe, const FrameRule& rule,
                                         const std::vector<MelFilter>& bank) {
  return std::make_unique<CpuMel>(recipe, rule, bank);
}

}  // namespace twiddle::audio
