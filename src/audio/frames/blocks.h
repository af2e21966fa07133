#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "twiddle/shape.h"

namespace twiddle::audio {

/// Regroups a signal that arrives in any chunks into blocks of whole frames, which overlap as their
/// frames do. The blocks are the same however it was cut.
class Blocks {
 public:
  using Take = FunctionRef<void(std::span<const float> samples, Index frames)>;

  /// The hop is no longer than a frame.
  Blocks(Index frame_length, Index hop_length, Index block_frames)
      : frame_length_(frame_length), hop_length_(hop_length), block_frames_(block_frames) {}

  void push(std::span<const float> chunk, Take take) {
    const Index full = (block_frames_ - 1) * hop_length_ + frame_length_;
    while (!chunk.empty()) {
      const Index count = std::min<Index>(std::ssize(chunk), full - std::ssize(held_));
      held_.insert(held_.end(), chunk.begin(), chunk.begin() + count);
      chunk = chunk.subspan(count);
      if (std::ssize(held_) == full) flush(take);
    }
  }

  /// Hands over the whole frames that it holds, if any.
  void flush(Take take) {
    if (std::ssize(held_) < frame_length_) return;
    const Index frames = (std::ssize(held_) - frame_length_) / hop_length_ + 1;
    take(held_, frames);
    held_.erase(held_.begin(), held_.begin() + frames * hop_length_);
  }

 private:
  Index frame_length_;
  Index hop_length_;
  Index block_frames_;
  std::vector<float> held_;
};

}  // namespace twiddle::audio
