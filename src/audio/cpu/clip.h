#pragma once

#include "audio/recipe.h"

namespace twiddle::audio {

/// One clip in host memory, as the endless signal that frames are cut from.
struct Clip {
  const float* samples;
  Index stride;
  Framing framing;
  PadMode pad_mode;

  /// Whether positions [start, start + count) can be read in place, as `samples + start`.
  bool is_plain(Index start, Index count) const {
    return stride == 1 && start >= 0 && start + count <= framing.recorded;
  }

  /// Whether every position from `start` on is a zero of the padding.
  bool is_silent_from(Index start) const;

  /// Copies positions [start, start + count), with their padding, to `to`.
  void copy(Index start, Index count, float* to) const;
};

}  // namespace twiddle::audio
