// Welch's median, and the mean over a complex signal, on a GPU.
#pragma once

#include "audio/frames/backend.h"
#include "gpu/kernel.h"

namespace twiddle::audio {

gpu::Kernel make_history_kernel(bool is_double);
gpu::Kernel make_average_kernel(Average average, bool is_double);

/// Whether one clip, and all its periodograms, are within the device's limits.
bool can_average_on(Device device, const FrameRule& rule, const UntypedView& samples,
                    const UntypedView& power);

/// As `average_periodograms`, for the GPU that `stft` is on.
template <class T>
void average_on(Device device, const StftBackend<T>& stft, const FrameRule& rule, Average average,
                PowerScale scale, const UntypedView& samples, const View<T>& power,
                const RunOptions& options);

}  // namespace twiddle::audio
