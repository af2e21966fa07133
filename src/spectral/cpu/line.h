// One line of a stack through the FFT engine, with the load fused into the first stage and the
// store into the last. Radices that are not fused take the same code as a pass of its own.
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

/// Asks for the slot at `base[offset]`, but leaves the first cache to the tile.
template <class T>
TWIDDLE_INLINE void prefetch_slot(const T* base, Index offset) {
  simd::prefetch<kSlot<T>, simd::Cache::second>(base, offset);
}

/// Fills the tile with `load(turn)`, in the order of `axis.loads`.
template <class T, class Load>
TWIDDLE_INLINE void start_line(const AxisTables<T>& axis, T* tile, const Load& load) {
  const Index length = axis.length();
  unroll<kFirstRadices.size()>([&](auto i) TWIDDLE_INLINE_LAMBDA {
    if (axis.first_radix == kFirstRadices[i])
      fft::first_stage<kFirstRadices[i]>(length, tile, load);
  });
  if (axis.first_radix > 1) return;
  const fft::Tile<T> points(axis.fft, tile);
  for (Index turn = 0; turn < length; ++turn) points.put(turn, load(turn));
}

/// Runs the stages that `start_line` has left, or all of them if not `is_started`. Then calls
/// `store(turn, targets[turn], value)` for each bin, in the order of `axis.stores`.
template <class T, class Target, class Store>
TWIDDLE_INLINE void finish_line(const AxisTables<T>& axis, T* tile, bool is_started,
                                const Target* targets, const Store& store) {
  const int first = is_started ? axis.fused_with_load() : 0;
  const int last = axis.last_radix > 1 ? 1 : 0;
  if (std::ssize(axis.fft.stages) > first + last) fft::run_stages(axis.fft, tile, first, last);
  const auto aim = [targets](Index turn, Index /*slot*/)
                       TWIDDLE_INLINE_LAMBDA { return targets[turn]; };
  unroll<kLastRadices.size()>([&](auto i) TWIDDLE_INLINE_LAMBDA {
    if (axis.last_radix == kLastRadices[i])
      fft::last_stage<kLastRadices[i]>(axis.fft.stages.back(), tile, aim, store);
  });
  if (axis.last_radix > 1) return;
  const fft::Tile<T> bins(axis.fft, tile);
  for (Index turn = 0, n = axis.length(); turn < n; ++turn)
    store(turn, targets[turn], bins.bin(turn));
}

}  // namespace twiddle::spectral::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
