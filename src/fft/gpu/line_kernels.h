// The kernels of a `LineSchedule`, with a caller's own loads and stores fused into them.
#pragma once

#include "fft/gpu/callbacks.h"
#include "fft/gpu/line_schedule.h"

namespace twiddle::fft {

inline constexpr int kUntanglingThreads = 256;

/// One kernel if the line fits a group. Otherwise one for each pass, twice over with a chirp, and
/// then one to untangle.
std::vector<gpu::Kernel> make_line_kernels(const LineSchedule& schedule, const Use& use);

}  // namespace twiddle::fft
