// The whole-clip step on a GPU. Its sums are in float, by a tree.
#pragma once

#include "audio/mel/gpu/features.h"
#include "audio/mel/recipe.h"
#include "gpu/runtime.h"

namespace twiddle::audio {

/// The kernels that the recipe's step needs.
std::vector<gpu::Kernel> make_whole_clip_kernels(const Recipe& recipe);

/// Its batches are of [bands, frames], in which frames of padding hold `kPadding`.
class WholeClip {
 public:
  /// Each clip's largest values, of which the step takes the largest.
  struct Peaks {
    gpu::Binding memory;
    Index per_clip;
  };

  WholeClip(const Recipe& recipe, gpu::Runtime& runtime);

  /// Leaves no more than there is `room` for.
  Peaks find_peaks(const Features::Batch& bands, const Peaks& room, Stream stream) const;
  /// `bands` is `features` itself, unless the DCT is deferred. `dct` then starts with its weights.
  void apply(const Features::Batch& bands, const Peaks& peaks, const gpu::Binding& dct,
             const Features::Batch& features, Stream stream) const;

  /// Whether the step only clamps and rescales, so that it may do so in the other order.
  bool can_clamp_last() const { return clamp_ != nullptr; }
  /// In place of `apply`, for features that are already rescaled. `extremes` are those that the
  /// log-mel kernel left for each run of `frames`. It skips the runs with nothing to clamp.
  void clamp(const Features::Batch& features, const Peaks& extremes, Index frames,
             Stream stream) const;

 private:
  bool standardizes_;
  Index loop_rounds_;
  const gpu::Program* peaks_ = nullptr;
  const gpu::Program* mfcc_ = nullptr;
  const gpu::Program* clamp_ = nullptr;
  const gpu::Program* last_step_ = nullptr;
};

}  // namespace twiddle::audio
