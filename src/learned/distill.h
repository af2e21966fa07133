#pragma once

#include "twiddle/learned/distill.h"

namespace twiddle::learned {

/// What `distill` asks of each clip, for a caller that has a better name for it than its number.
void validate_clip(const View<const float>& clip);

}  // namespace twiddle::learned
