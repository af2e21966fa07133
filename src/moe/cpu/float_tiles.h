// Outer products of float tokens and weights that widen to float in registers.
#pragma once

#include "moe/cpu/panels.h"
#include "moe/cpu/tile.h"
#include "simd/half.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// One row's tokens for one block of the sum.
struct FloatTokens {
  std::array<float, kSumBlock> values;
};

/// `kPaired` is for packed bfloat16.
template <class T, bool kPaired>
TWIDDLE_INLINE std::array<Lanes, 2> load_panel_row(const std::byte* from) {
  const T* const weights = reinterpret_cast<const T*>(from);
  if constexpr (kPaired) {
    return simd::load_widened_pairs(weights);
  } else {
    return {simd::load_widened(weights), simd::load_widened(weights + kLanes)};
  }
}

template <class T>
inline constexpr int kFloatTicks = Prefetcher::ticks_for(kDepthUnit * kPanel * sizeof(T));

template <class T, bool kPaired, int kRows, int kPanels>
void float_tile(const Tile& tile, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  Grid<Lanes, kRows, 2 * kPanels> sums;
  sums.clear();
  const std::byte* weights = tile.weights;
  const float* tokens = reinterpret_cast<const float*>(tile.tokens);
  for (const float* const end = tokens + tile.depth; tokens < end; tokens += kDepthUnit) {
    prefetcher.tick<kPanels * kFloatTicks<T>>();
    unroll<kDepthUnit>([&](auto k) TWIDDLE_INLINE_LAMBDA {
      unroll<kPanels>([&](auto panel) TWIDDLE_INLINE_LAMBDA {
        const auto [left, right] = load_panel_row<T, kPaired>(weights + panel * tile.panel_stride);
        for (int row = 0; row < kRows; ++row) {
          const Lanes token = Lanes::constant(tokens[row * kSumBlock + k]);
          Lanes* const pair = &sums.cells[row][2 * panel];
          pair[0] = mul_add(token, left, pair[0]);
          pair[1] = mul_add(token, right, pair[1]);
          settle(pair[0]);
          settle(pair[1]);
        }
      });
      weights += tile.step;
    });
  }
  shared = prefetcher;
  float* const to = tile.sums;
  sums.each([&](Lanes sum, int row, int across)
                TWIDDLE_INLINE_LAMBDA { add_to(to + row * kSumPitch + across * kLanes, sum); });
}

template <class T, bool kPaired>
inline constexpr auto kFloatKernels = tile_table<kTileRows.floats>([](auto rows) {
  constexpr int kPanels = 2 * rows < kTileRows.floats ? 2 : 1;
  return TileKernel{float_tile<T, kPaired, rows, kPanels>, kPanels};
});

template <class T, bool kPaired = false>
inline constexpr Tiles kFloatTiles{kFloatKernels<T, kPaired>, sizeof(FloatTokens),
                                   kFloatTicks<T> * kQuantBlock / kDepthUnit};

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
