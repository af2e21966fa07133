// The log-mel plan on the CPU: tables, and the sharing of clips among threads.
#include "audio/backend.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "audio/cpu/kernels.h"
#include "core/batch.h"
#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/thread_count.h"
#include "simd/isa.h"

namespace twiddle::audio {

MelTables::MelTables(const Recipe& recipe, const std::vector<MelFilter>& bank)
    : hop_length(recipe.hop_length),
      bands(recipe.n_mels),
      fft(recipe.n_fft),
      log_floor(static_cast<float>(std::log10(recipe.amin))) {
  for (const double weight : make_window(recipe)) window.push_back(static_cast<float>(weight));
  for (Index first = 0; first < bands; first += kGroup) {
    const auto member = [&](int i) -> const MelFilter& {
      return bank[std::min(first + i, bands - 1)];
    };
    BandGroup& group = groups.emplace_back();
    for (int i = 0; i < kGroup; ++i)
      group.width = std::max(group.width, std::ssize(member(i).weights));

    const Index start = std::ssize(weights);
    weights.resize(start + group.width * kGroup, 0.0F);
    for (int i = 0; i < kGroup; ++i) {
      group.first_bin[i] = std::min(member(i).first_bin, fft.bins() - group.width);
      Index bin = member(i).first_bin - group.first_bin[i];
      for (const double weight : member(i).weights) {
        weights[start + bin++ * kGroup + i] = static_cast<float>(weight);
      }
    }
  }
}

namespace {

/// About 50 microseconds of work: less does not repay waking a thread.
constexpr Index kLeastSamplesPerThread = Index{1} << 17;

/// Each clip is cut into `pieces` tasks of `piece_frames`.
struct Division {
  int threads;
  Index clips;
  Index pieces;
  Index piece_frames;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Recipe& recipe, const std::vector<MelFilter>& bank)
      : recipe_(recipe),
        tables_(recipe, bank),
        kernels_(simd::dispatch<MelKernels>()),
        slot_floats_(round_up(kernels_.scratch_floats(tables_), kAlignment)) {}

  void run(const View<const float>& samples, const View<float>& features,
           const RunOptions& options) const override {
    const int clip_axes = samples.rank() - 1;
    Batch clips;
    for (int axis = 0; axis < clip_axes; ++axis) clips.add_axis(samples, features, axis);
    const Framing framing = frame_clip(recipe_, samples.shape().back());
    const Division work = divide(samples.shape(), options.threads);
    const Scratch scratch(scratch_bytes(work), options.workspace);
    auto* const slots = reinterpret_cast<float*>(scratch.data());
    float* const peaks = slots + work.threads * slot_floats_;

    const auto span_of = [&](Index task) {
      const Index begin = task % work.pieces * work.piece_frames;
      return FeatureSpan{.frame_zero = features.data() + clips.offsets(task / work.pieces).out,
                         .band_stride = features.strides()[clip_axes],
                         .frame_stride = features.strides()[clip_axes + 1],
                         .begin = begin,
                         .end = std::min(begin + work.piece_frames, framing.frames)};
    };
    parallel_for(work.clips * work.pieces, work.threads, [&](Index task, int slot) {
      const Clip clip{.samples = samples.data() + clips.offsets(task / work.pieces).in,
                      .stride = samples.strides().back(),
                      .framing = framing,
                      .pad_mode = recipe_.pad_mode};
      const FeatureSpan span = span_of(task);
      const float peak = kernels_.log_mel(tables_, clip, span, slots + slot * slot_floats_);
      if (work.pieces == 1) {
        kernels_.normalize(tables_, span, peak);  // While the clip is still in this core's cache.
      } else {
        peaks[task] = peak;
      }
    });
    if (work.pieces == 1) return;
    parallel_for(work.clips * work.pieces, work.threads, [&](Index task, int /*slot*/) {
      const float* of_clip = peaks + (task - task % work.pieces);
      kernels_.normalize(tables_, span_of(task), *std::max_element(of_clip, of_clip + work.pieces));
    });
  }

  Index workspace_bytes(const Shape& samples, int threads) const override {
    return scratch_bytes(divide(samples, threads));
  }

  std::string schedule() const override {
    return fmt::format("{}, {} frames per tile, {} real samples as complex {}",
                       simd::name_of(simd::active_isa()), kernels_.lanes, recipe_.n_fft,
                       to_string(tables_.fft.complex.schedule));
  }

 private:
  Division divide(const Shape& samples, int most_threads) const {
    const Index clips = samples.leading(samples.rank() - 1).elements();
    const Index frames = frame_clip(recipe_, samples.back()).frames;
    const Index worthwhile = clips * frames / ceil_div(kLeastSamplesPerThread, recipe_.n_fft);
    const Index threads = std::clamp<Index>(worthwhile, 1, resolve_threads(most_threads));
    const Index wanted_pieces = threads == 1 ? 1 : ceil_div(kTasksPerThread * threads, clips);
    const Index piece_frames = round_up(ceil_div(frames, wanted_pieces), kernels_.lanes);
    return {.threads = static_cast<int>(threads),
            .clips = clips,
            .pieces = ceil_div(frames, piece_frames),
            .piece_frames = piece_frames};
  }

  /// A slot for each thread, then a peak for each piece. Clips are cut only while there are fewer
  /// than `kTasksPerThread` for each thread, so there are never twice that many pieces.
  Index scratch_bytes(const Division& work) const {
    return work.threads * (slot_floats_ + 2 * kTasksPerThread) * Index{sizeof(float)};
  }

  Recipe recipe_;
  MelTables tables_;
  MelKernels kernels_;
  Index slot_floats_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Recipe& recipe,
                                          const std::vector<MelFilter>& bank) {
  return std::make_unique<CpuBackend>(recipe, bank);
}

}  // namespace twiddle::audio
