// Dot products of a few rows with plain weights whose terms are neighbours, as in a checkpoint.
#pragma once

#include "moe/cpu/float_tiles.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

inline constexpr Index kDotColumns = 4;

struct DotTile {
  const float* tokens;
  Index block_stride;  ///< From one block of the tokens to the next.
  std::array<const std::byte*, kDotColumns> columns;
  Index depth;
  float* sums;
};

/// The terms of a column between one tick and the next: a cache line's.
template <class T>
inline constexpr Index kDotStep = std::max<Index>(64 / sizeof(T), kLanes);

template <class T, int kRows, int kColumns>
TWIDDLE_INLINE void dot_columns(const DotTile& tile, Index first, Prefetcher& prefetcher) {
  Grid<Lanes, kRows, kColumns> sums;
  sums.clear();
  std::array<const T*, kColumns> columns;
  for (int i = 0; i < kColumns; ++i)
    columns[i] = reinterpret_cast<const T*>(tile.columns[first + i]);
  const auto add_products = [&](const float* tokens, const auto& load) TWIDDLE_INLINE_LAMBDA {
    unroll<kColumns>([&](auto column) TWIDDLE_INLINE_LAMBDA {
      const Lanes weights = load(columns[column]);
      unroll<kRows>([&](auto row) TWIDDLE_INLINE_LAMBDA {
        Lanes& sum = sums.cells[row][column];
        sum = mul_add(Lanes::load(tokens + row * kSumBlock), weights, sum);
        settle(sum);
      });
    });
  };
  const auto tokens_at = [&](Index k) TWIDDLE_INLINE_LAMBDA {
    return tile.tokens + k / kSumBlock * tile.block_stride + k % kSumBlock;
  };
  const Index whole = tile.depth / kDotStep<T> * kDotStep<T>;
  for (Index k = 0; k < whole;) {
    const float* tokens = tokens_at(k);
    for (const Index end = std::min(whole, k + kSumBlock); k < end;
         k += kDotStep<T>, tokens += kDotStep<T>) {
      prefetcher.tick<kColumns / 2>();
      unroll<kDotStep<T> / kLanes>([&](auto i) TWIDDLE_INLINE_LAMBDA {
        add_products(tokens + i * kLanes, [&](const T* column) TWIDDLE_INLINE_LAMBDA {
          return simd::load_widened(column + k + i * kLanes);
        });
      });
    }
  }
  for (Index k = whole; k < tile.depth; k += kLanes) {
    add_products(tokens_at(k), [&](const T* column) TWIDDLE_INLINE_LAMBDA {
      return simd::load_widened(column + k, std::min(kLanes, tile.depth - k));
    });
  }
  sums.each([&](Lanes sum, int row, int column) TWIDDLE_INLINE_LAMBDA {
    tile.sums[row * kSumPitch + first + column] += sum_of_lanes(sum);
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
