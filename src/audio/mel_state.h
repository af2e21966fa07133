// What a log-mel plan and its streams share.
#pragma once

#include "audio/backend.h"
#include "audio/work.h"
#include "placement/placed.h"
#include "twiddle/audio/log_mel.h"

namespace twiddle::audio {

struct detail::MelState {
  /// The shape of the features of `batch` clips.
  Shape shape_for(Shape batch, Index frames) const {
    batch.push_back(recipe.time_major ? frames : recipe.n_mels);
    batch.push_back(recipe.time_major ? recipe.n_mels : frames);
    return batch;
  }

  Recipe recipe;
  FrameRule rule;
  Placed<MelBackend> placed;
  std::vector<std::string> warnings;
};

}  // namespace twiddle::audio
