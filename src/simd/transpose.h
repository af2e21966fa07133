// Turns rows in memory into lanes in registers, and back.
#pragma once

#include <array>

#include "simd/pack.h"
#include "simd/unroll.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::simd::inline TWIDDLE_TARGET {

/// As many packs as a pack has lanes.
template <class T>
using Square = std::array<Pack<T>, Pack<T>::kLanes>;

/// Lane i of result j is lane j of `rows[i]`.
///
/// Whole 128-bit blocks are exchanged first, between halves and then between neighbours. That
/// leaves a small square to transpose within each block, by perfect shuffles.
template <class T>
TWIDDLE_INLINE Square<T> transpose(Square<T> rows) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int kLanes = Pack<T>::kLanes;
  constexpr int kBlock = 16 / sizeof(T);
  static_assert(kLanes <= 4 * kBlock);
  const typename Pack<T>::Tag tag;

  if constexpr (kLanes >= 2 * kBlock) {
    unroll<kLanes / 2>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      const auto upper = rows[i].raw;
      const auto lower = rows[i + kLanes / 2].raw;
      rows[i] = {hn::ConcatLowerLower(tag, lower, upper)};
      rows[i + kLanes / 2] = {hn::ConcatUpperUpper(tag, lower, upper)};
    });
  }
  if constexpr (kLanes == 4 * kBlock) {
    unroll<kLanes / 2>([&](auto pair) TWIDDLE_INLINE_LAMBDA {
      constexpr int kRow = pair / kBlock * 2 * kBlock + pair % kBlock;
      const auto upper = rows[kRow].raw;
      const auto lower = rows[kRow + kBlock].raw;
      rows[kRow] = {hn::OddEvenBlocks(hn::SwapAdjacentBlocks(lower), upper)};
      rows[kRow + kBlock] = {hn::OddEvenBlocks(lower, hn::SwapAdjacentBlocks(upper))};
    });
  }
  unroll<kBlock / 2>([&](auto /*round*/) TWIDDLE_INLINE_LAMBDA {
    const Square<T> in = rows;
    unroll<kLanes / 2>([&](auto pair) TWIDDLE_INLINE_LAMBDA {
      constexpr int kRow = pair / (kBlock / 2) * kBlock + pair % (kBlock / 2);
      rows[2 * pair] = {hn::InterleaveLower(tag, in[kRow].raw, in[kRow + kBlock / 2].raw)};
      rows[2 * pair + 1] = {hn::InterleaveUpper(tag, in[kRow].raw, in[kRow + kBlock / 2].raw)};
    });
  });
#endif
  return rows;
}

/// One row's address for each lane.
template <class T>
using Rows = std::array<T*, Pack<std::remove_const_t<T>>::kLanes>;

/// Lane i is rows[i][column]. Slow: for rows that are too short for a square.
template <class T>
TWIDDLE_INLINE Pack<T> load_column(const Rows<const T>& rows, Index column) {
  std::array<T, Pack<T>::kLanes> lanes;
  for (int lane = 0; lane < Pack<T>::kLanes; ++lane) lanes[lane] = rows[lane][column];
  return Pack<T>::load(lanes.data());
}

/// The reverse of `load_column`.
template <class T>
TWIDDLE_INLINE void store_column(Pack<T> column_values, const Rows<T>& rows, Index column) {
  std::array<T, Pack<T>::kLanes> lanes;
  column_values.store(lanes.data());
  for (int lane = 0; lane < Pack<T>::kLanes; ++lane) rows[lane][column] = lanes[lane];
}

}  // namespace twiddle::simd::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
