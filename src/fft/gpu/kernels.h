#pragma once

#include "fft/backend.h"
#include "fft/gpu/schedule.h"

namespace twiddle::fft {

/// An even number of real samples runs as half as many complex points.
GroupSchedule schedule_for(Index length, bool is_real, const gpu::Limits& limits);

/// One group transforms `schedule_for(...).teams` rows.
///
/// Arrays: in, out, `make_twiddles`, and `make_untangling`, which only a real signal uses.
/// Scalars: rows; the row stride and the element stride of in, then of out, all in floats; and
/// whether the real side's samples may move as aligned pairs.
gpu::Kernel make_fft_kernel(Index length, bool is_real, Direction direction,
                            const gpu::Limits& limits);

}  // namespace twiddle::fft
