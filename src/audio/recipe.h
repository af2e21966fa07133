// What a recipe means: its valid range, its window and its framing.
#pragma once

#include <vector>

#include "twiddle/audio.h"

namespace twiddle::audio {

/// Whisper's whole-clip step: (max(x, the clip's largest - kClipRange) + kClipShift) * kClipScale.
inline constexpr float kClipRange = 8;
inline constexpr float kClipShift = 4;
inline constexpr float kClipScale = 0.25;

/// Throws for the first field that is out of range.
void validate(const Recipe& recipe);

double top_frequency(const Recipe& recipe);

/// `n_fft` weights: the periodic Hann window, centred among zeros.
std::vector<double> make_window(const Recipe& recipe);

/// How one clip is cut into frames. Frame t starts at position `t * hop_length - padding`.
struct Framing {
  Index recorded;  ///< Positions below this hold the caller's samples.
  Index length;    ///< Positions from `recorded` up to this hold the zeros of `pad_to`.
  Index padding;   ///< `pad_mode` fills this many positions below 0 and from `length` on.
  Index frames;
};

/// Throws if a clip of `samples` is too short, giving the shortest length.
Framing frame_clip(const Recipe& recipe, Index samples);

}  // namespace twiddle::audio
