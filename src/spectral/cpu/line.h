// One line of a stack through the FFT engine, with the load fused into the first stage and the
// store into the last. Other radices than those named here take the same code as a pass of radix 1.
#pragma once

#include "fft/cpu/fused_stages.h"
#include "spectral/cpu/kernels.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::spectral::inline TWIDDLE_TARGET {

using fft::ComplexPack;
using fft::kSlot;
using fft::load_slot;
using fft::store_slot;
using simd::Pack;

template <class T>
TWIDDLE_INLINE ComplexPack<T> zero() {
  return {Pack<T>::constant(0), Pack<T>::constant(0)};
}

/// Fills the tile with `load(point)`. Returns how many stages that has run, 0 or 1.
template <class T, class Load>
TWIDDLE_INLINE int start_line(const AxisTables<T>& axis, T* tile, const Load& load) {
  switch (axis.fft.stages.front().radix) {
    case 4: fft::first_stage<4>(axis.fft, tile, load); return 1;
    case 8: fft::first_stage<8>(axis.fft, tile, load); return 1;
    default: break;
  }
  const fft::Tile<T> points(axis.fft, tile);
  for (Index j = 0, n = axis.fft.schedule.length; j < n; ++j) points.put(j, load(j));
  return 0;
}

/// Runs the stages after the first `done`, and calls `store(bin, value)` for each bin.
template <class T, class Store>
TWIDDLE_INLINE void finish_line(const AxisTables<T>& axis, T* tile, int done, const Store& store) {
  const fft::StageTables<T>& last = axis.fft.stages.back();
  const Index radix = std::ssize(axis.fft.stages) > done ? last.radix : 1;
  const int fused = radix == 3 || radix == 4 || radix == 5 || radix == 8 ? 1 : 0;
  if (std::ssize(axis.fft.stages) > done + fused) fft::run_stages(axis.fft, tile, done, fused);
  const auto store_slot = [store, bins = axis.bin_in_slot.data()](Index slot,
                                                                  const ComplexPack<T>& value)
                              TWIDDLE_INLINE_LAMBDA { store(bins[slot], value); };
  switch (radix) {
    case 3: return fft::last_stage<3>(last, tile, store_slot);
    case 4: return fft::last_stage<4>(last, tile, store_slot);
    case 5: return fft::last_stage<5>(last, tile, store_slot);
    case 8: return fft::last_stage<8>(last, tile, store_slot);
    default: break;
  }
  const fft::Tile<T> bins(axis.fft, tile);
  for (Index k = 0, n = axis.fft.schedule.length; k < n; ++k) store(k, bins.bin(k));
}

}  // namespace twiddle::spectral::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
