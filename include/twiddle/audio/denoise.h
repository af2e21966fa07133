#pragma once

#include <optional>

#include "twiddle/array.h"
#include "twiddle/audio/transform.h"
#include "twiddle/error.h"
#include "twiddle/run.h"

namespace twiddle::audio {

/// Lessens steady noise in samples [..., L], with a decision-directed Wiener gain on frames
/// of 32 to 64 ms. It runs where they are. The result has their shape, and no delay.
///
/// The noise's spectrum is the mean of the frames of `noise`, which is one clip or has one for each
/// clip of `samples`. Without it, that is the mean of the quietest tenth of a clip's own frames,
/// apart from silence and fades. Either must hold a frame. A NaN spoils only its own frames.
///
/// `transform` analyses the frames, and must have their length. The way back is exact.
Array<float> denoise(const View<const float>& samples, double fs,
                     const std::optional<View<const float>>& noise = std::nullopt, int threads = 0,
                     const Transform& transform = {});

/// The same, into memory of the caller's. On a GPU it waits for the frames' loudness.
void denoise_into(const View<const float>& samples, const View<float>& clean, double fs,
                  const std::optional<View<const float>>& noise = std::nullopt,
                  const RunOptions& options = {}, const Transform& transform = {});

}  // namespace twiddle::audio
