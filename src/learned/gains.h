#pragma once

#include "learned/cuts.h"

namespace twiddle::learned {

/// A model with this pruning on its mel path, and an affine correction for the least log-mel error
/// on `frames`: a gain for each bin that is kept, and a constant for a band that has none.
Model fit_gains(ModelOptions options, const Pruning& pruning, const Frames& frames);

}  // namespace twiddle::learned
