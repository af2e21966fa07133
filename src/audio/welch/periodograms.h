#pragma once

#include "audio/frames/backend.h"

namespace twiddle::audio {

/// The median of this many exponential variables, over their mean.
double median_bias(Index count);

/// Welch's estimate where it cannot be fused: blocks of spectra are averaged on the host.
/// `samples` are of T or of its complex, and `power` is not empty.
template <class T>
void average_periodograms(const StftBackend<T>& stft, const FrameRule& rule, Average average,
                          PowerScale scale, const UntypedView& samples, const View<T>& power,
                          const RunOptions& options);

}  // namespace twiddle::audio
