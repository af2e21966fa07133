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

/// If there is a stand-in: runs it on the loaded frames, and returns a slot for each bin.
template <class T>
TWIDDLE_INLINE const T* run_stand_in(const FrameTables<T>& tables, T* scratch) {
  if constexpr (std::is_same_v<T, float>) {
    if (tables.stand_in)
      return tables.stand_in->run(scratch, scratch + tables.tile_scalars(simd::Pack<T>::kLanes));
  }
  return nullptr;
}

/// Transforms the loaded frames, and calls `store(k, bin)` once for every bin.
template <class T, class Store>
TWIDDLE_INLINE void transform_frames(const FrameTables<T>& tables, T* scratch, const Store& store) {
  const T* const slots = run_stand_in(tables, scratch);
  if (slots == nullptr) return fft::RealTile<T>(tables.fft, scratch).transform(store);
  for (Index k = 0, bins = tables.bins; k < bins; ++k)
    store(k, fft::load_slot(slots + k * fft::kSlot<T>));
}

}  // namespace twiddle::audio::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
