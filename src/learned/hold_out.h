// Splits audio into frames to fit a model to, and frames to judge it on.
#pragma once

#include <span>

#include "twiddle/array.h"

namespace twiddle::learned {

enum class Part { training, held_out };

/// Up to `most` frames, spread evenly over that part of the clips. Throws if there is none.
Array<float> frames_of(std::span<const View<const float>> clips, Part part, Index n_fft,
                       Index most);

}  // namespace twiddle::learned
