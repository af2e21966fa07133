// Dot products of a few rows with plain weights whose terms are neighbours, as in a checkpoint.
#pragma once

#include "moe/cpu/float_tiles.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

inline constexpr Index kDotColumns = 6;

/// The terms that one step takes.
inline constexpr Index kDotStep = kPanel;

/// For one step of half the columns.
template <class T>
inline constexpr int kDotTicks = Prefetcher::ticks_for(kDotColumns / 2 * kDotStep * sizeof(T));

struct DotTile {
  static constexpr Index kNowhere = -1;

  const float* tokens;
  Index block_stride;  ///< From one block of the tokens to the next.
  std::array<const std::byte*, kDotColumns> columns;
  std::array<Index, kDotColumns> places;  ///< Each column's in `sums`.
  Index depth;                            ///< Whole steps.
  float* sums;
};

/// Adds `held(i) passing(j)` to `sum(i, j)`, loading each factor once.
template <int kHeld, int kPassing, class Held, class Passing, class Sum>
TWIDDLE_INLINE void add_products(const Held& held, const Passing& passing, const Sum& sum) {
  std::array<Lanes, kHeld> factors;
  unroll<kHeld>([&](auto i) TWIDDLE_INLINE_LAMBDA { factors[i] = held(i); });
  unroll<kPassing>([&](auto j) TWIDDLE_INLINE_LAMBDA {
    const Lanes factor = passing(j);
    unroll<kHeld>([&](auto i)
                      TWIDDLE_INLINE_LAMBDA { add_product(sum(i, j), factors[i], factor); });
  });
}

template <class T, int kRows, int kColumns>
TWIDDLE_INLINE void dot_columns(const DotTile& tile, Index first, Prefetcher& prefetcher) {
  Grid<Lanes, kRows, kColumns> sums;
  sums.clear();
  std::array<const T*, kColumns> columns;
  for (int i = 0; i < kColumns; ++i)
    columns[i] = reinterpret_cast<const T*>(tile.columns[first + i]);
  const float* tokens = tile.tokens;
  for (Index k = 0; k < tile.depth;) {
    prefetcher.tick<2 * kColumns / kDotColumns * kDotTicks<T>>();
    unroll<kDotStep / kLanes>([&](auto half) TWIDDLE_INLINE_LAMBDA {
      const auto token = [&](int row) TWIDDLE_INLINE_LAMBDA {
        return Lanes::load(tokens + row * kSumBlock + half * kLanes);
      };
      const auto weight = [&](int column) TWIDDLE_INLINE_LAMBDA {
        return simd::load_widened(columns[column] + k + half * kLanes);
      };
      if constexpr (kRows <= kColumns) {
        add_products<kRows, kColumns>(token, weight,
                                      [&](int row, int column) TWIDDLE_INLINE_LAMBDA -> Lanes& {
                                        return sums.cells[row][column];
                                      });
      } else {
        add_products<kColumns, kRows>(weight, token,
                                      [&](int column, int row) TWIDDLE_INLINE_LAMBDA -> Lanes& {
                                        return sums.cells[row][column];
                                      });
      }
    });
    k += kDotStep;
    tokens += k % kSumBlock == 0 ? kDotStep + tile.block_stride - kSumBlock : kDotStep;
  }
  sums.each([&](Lanes sum, int row, int column) TWIDDLE_INLINE_LAMBDA {
    const Index place = tile.places[first + column];
    if (place != DotTile::kNowhere) tile.sums[row * kSumPitch + place] += sum_of_lanes(sum);
  });
}

template <class T, int kRows>
void dot_tile(const DotTile& tile, Prefetcher& shared) {
  constexpr int kColumns = kRows * (kDotColumns + 1) < kRegisters ? kDotColumns : kDotColumns / 2;
  Prefetcher prefetcher = shared;
  for (Index first = 0; first < kDotColumns; first += kColumns)
    dot_columns<T, kRows, kColumns>(tile, first, prefetcher);
  shared = prefetcher;
}

template <class T>
inline constexpr auto kDotKernels =
    tile_table<kTileRows.dots>([](auto rows) { return &dot_tile<T, rows>; });

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
