// The load that every audio kernel starts with: neighbouring frames, one in each lane.
#pragma once

#include "audio/cpu/frame_tables.h"
#include "fft/cpu/tile.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::audio::inline TWIDDLE_TARGET {

/// Puts `count` windowed frames, from `first` on, into the `fft::RealTile` at the start of
/// `scratch`. Lanes left over repeat the last frame. Compiled once per precision.
template <class T>
void load_frames(const FrameTables<T>& tables, const Clip<T>& clip, Index first, Index count,
                 T* scratch);

}  // namespace twiddle::audio::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
