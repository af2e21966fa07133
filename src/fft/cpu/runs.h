// Loads and stores of kLanes neighbouring complex numbers, one to a lane.
#pragma once

#include "fft/cpu/kernels.h"
#include "fft/cpu/tile.h"
#include "simd/interleave.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {

template <class T>
TWIDDLE_INLINE ComplexPack<T> load_run(const T* from) {
  const auto [re, im] = simd::load_interleaved(from);
  return {re, im};
}

template <class T>
TWIDDLE_INLINE ComplexPack<T> load_run(const Root<T>* from) {
  return load_run(&from->re);
}

/// Points j to j + count - 1, whatever the signal's strides. The other lanes are zero.
template <class T>
[[gnu::noinline]] void gather_run(Signal<const T> signal, Index j, Index count, T* dense) {
  std::fill_n(dense, kSlot<T>, 0);
  for (Index i = 0; i < count; ++i) {
    dense[2 * i] = signal.data[(j + i) * signal.step];
    dense[2 * i + 1] = signal.data[(j + i) * signal.step + signal.gap];
  }
}

template <class T>
[[gnu::noinline]] void scatter_run(const T* dense, Signal<T> signal, Index j, Index count) {
  for (Index i = 0; i < count; ++i) {
    signal.data[(j + i) * signal.step] = dense[2 * i];
    signal.data[(j + i) * signal.step + signal.gap] = dense[2 * i + 1];
  }
}

template <class T>
TWIDDLE_INLINE bool is_dense(Signal<T> signal) {
  return signal.step == 2 && signal.gap == 1;
}

/// kDense promises that the signal is dense and the run whole.
template <bool kDense, class T>
TWIDDLE_INLINE ComplexPack<T> load_run(Signal<const T> signal, Index j,
                                       Index count = Pack<T>::kLanes) {
  if constexpr (kDense) {
    return load_run(signal.data + 2 * j);
  } else {
    std::array<T, kSlot<T>> dense;
    gather_run(signal, j, count, dense.data());
    return load_run(dense.data());
  }
}

template <bool kDense, class T>
TWIDDLE_INLINE void store_run(const ComplexPack<T>& run, Signal<T> signal, Index j,
                              Index count = Pack<T>::kLanes) {
  if constexpr (kDense) {
    simd::store_interleaved(run.re, run.im, signal.data + 2 * j);
  } else {
    std::array<T, kSlot<T>> dense;
    simd::store_interleaved(run.re, run.im, dense.data());
    scatter_run(dense.data(), signal, j, count);
  }
}

/// Fills `count` tiles, `tile_pitch` slots apart, with `load(point, tile)`. For rows that are far
/// apart, `ahead(point)` is told of one that will soon be wanted.
template <class T, class Load, class Ahead>
TWIDDLE_INLINE void load_tiles(const Tables<T>& tables, Direction direction, Index count, T* tiles,
                               const Load& load, const Ahead& ahead) {
  const Index pitch = tile_pitch(tables) * kSlot<T>;
  const Index length = tables.schedule.length;
  const Index* const slots = tables.input_slot.data();
  const Parts at(direction, Pack<T>::kLanes);
  if (count == 1) {
    for (Index j = 0; j < length; ++j) store_slot(load(j, 0), tiles + slots[j] * kSlot<T>, at);
    return;
  }
  for (Index j = 0; j < length; ++j) {
    ahead(j + 8);
    T* const slot = tiles + slots[j] * kSlot<T>;
    for (Index tile = 0; tile < count; ++tile) store_slot(load(j, tile), slot + tile * pitch, at);
  }
}

/// The reverse: calls `store(bin, tile, value)`.
template <class T, class Store, class Ahead>
TWIDDLE_INLINE void store_tiles(const Tables<T>& tables, Scaling<T> scaling, Index count,
                                const T* tiles, const Store& store, const Ahead& ahead) {
  const Index pitch = tile_pitch(tables) * kSlot<T>;
  const Index length = tables.schedule.length;
  const Index* const slots = tables.output_slot.data();
  const Parts at(scaling.direction, Pack<T>::kLanes);
  const auto scale = Pack<T>::constant(scaling.scale);
  if (count == 1) {
    for (Index k = 0; k < length; ++k)
      store(k, 0, scaled(load_slot(tiles + slots[k] * kSlot<T>, at), scale));
    return;
  }
  for (Index k = 0; k < length; ++k) {
    ahead(k + 8);
    const T* const slot = tiles + slots[k] * kSlot<T>;
    for (Index tile = 0; tile < count; ++tile)
      store(k, tile, scaled(load_slot(slot + tile * pitch, at), scale));
  }
}

/// Asks for the `kTilesAbreast` runs from scalar `offset` on, which may straddle one more line.
template <class T>
TWIDDLE_INLINE void prefetch_runs(const T* base, Index offset) {
  simd::prefetch<kTilesAbreast * kSlot<T> + 64 / sizeof(T)>(base, offset);
}

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
