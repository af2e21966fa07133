// Outer products of float tokens and weights that widen to float in registers.
#pragma once

#include "moe/cpu/panels.h"
#include "moe/cpu/runs.h"
#include "moe/cpu/tile.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// One row's tokens for one block of the sum.
struct FloatTokens {
  std::array<float, kSumBlock> values;

  static void convert(const Run& run, std::byte* to) {
    read_run(run, reinterpret_cast<float*>(to));
  }
};

inline constexpr TokenForm kFloatTokens{sizeof(FloatTokens), FloatTokens::convert};

/// A byte of fp8.
enum class Float8 : std::int8_t {};

/// `kPaired` is for packed bfloat16.
template <class T, bool kPaired>
TWIDDLE_INLINE std::array<Lanes, 2> load_panel_row(const std::byte* from) {
  const T* const weights = reinterpret_cast<const T*>(from);
  if constexpr (kPaired) {
    return widen_pairs(simd::load_pairs(weights));
  } else {
    return {simd::load_widened(weights), simd::load_widened(weights + kLanes)};
  }
}

/// Term `k` of a pair of slices, for a panel's two registers. For fp8, each register has a stripe.
template <class T, bool kPaired>
TWIDDLE_INLINE std::array<Lanes, 2> load_term(const std::byte* pair, Index gap, int k) {
  if constexpr (std::is_same_v<T, Float8>) {
    return {simd::widen_e4m3(pair)[k], simd::widen_e4m3(pair + gap)[k]};
  } else {
    return load_panel_row<T, kPaired>(pair + k * gap);
  }
}

/// A call would take a short tile as long as a shallow panel does. A tall one has no register to
/// spare for a loop.
inline constexpr int kShortHeight = kTileRows.floats * 2 / 3;

/// Up to here a tile takes two panels, as one would leave too few sums in flight to fill the pipes.
inline constexpr int kWideHeight = (kTileRows.floats - 1) / 2;

template <class T>
inline constexpr int kFloatTicks = Prefetcher::ticks_for(kDepthUnit * kPanel * sizeof(T));

template <class T, bool kPaired, int kRows, int kPanels, bool kKeeps>
TWIDDLE_INLINE void multiply_panels(const Tile& tile, Prefetcher& prefetcher) {
  Grid<Lanes, kRows, 2 * kPanels> sums;
  sums.clear();
  for (int row = 0; kRows > kShortHeight && row < kRows; ++row)
    simd::prefetch(tile.sums, row * kSumPitch);
  auto* copy = reinterpret_cast<float*>(tile.copy);
  const std::byte* weights = tile.weights;
  const float* tokens = reinterpret_cast<const float*>(tile.tokens);
  for (const float* const end = tokens + tile.depth; tokens < end; tokens += kDepthUnit) {
    prefetcher.tick<kPanels * kFloatTicks<T>>();
    unroll<kDepthUnit>([&](auto k) TWIDDLE_INLINE_LAMBDA {
      unroll<kPanels>([&](auto panel) TWIDDLE_INLINE_LAMBDA {
        const auto [left, right] =
            load_term<T, kPaired>(weights + panel * tile.panel_stride, tile.gap, k % 2);
        if constexpr (kKeeps) {
          left.store(std::exchange(copy, copy + kLanes));
          right.store(std::exchange(copy, copy + kLanes));
        }
        for (int row = 0; row < kRows; ++row) {
          const Lanes token = Lanes::constant(tokens[row * kSumBlock + k]);
          add_product(sums.cells[row][2 * panel], token, left);
          add_product(sums.cells[row][2 * panel + 1], token, right);
        }
      });
      if constexpr (k % 2 == 1) weights += tile.step;
    });
  }
  sums.each([&](Lanes sum, int row, int across) TWIDDLE_INLINE_LAMBDA {
    add_to(tile.sums + row * kSumPitch + across * kLanes, sum);
  });
}

template <class T, bool kPaired, int kRows, bool kKeeps = false>
void float_tile(const Tile& all, Prefetcher& shared) {
  Prefetcher prefetcher = shared;  // Copies, which the stores cannot alias.
  Tile tile = all;
  if constexpr (kRows > kShortHeight) {
    multiply_panels<T, kPaired, kRows, 1, kKeeps>(tile, prefetcher);
  } else {
    constexpr int kPanels = kRows <= kWideHeight ? 2 : 1;
    for (; tile.panels > 0; tile.panels -= kPanels) {
      multiply_panels<T, kPaired, kRows, kPanels, false>(tile, prefetcher);
      tile.weights += kPanels * tile.panel_stride;
      tile.sums += kPanels * kPanel;
    }
  }
  shared = prefetcher;
}

template <class T, bool kPaired>
inline constexpr auto kFloatKernels =
    tile_table<kTileRows.floats>([](auto rows) { return &float_tile<T, kPaired, rows>; });

/// For panels that are dense, and cost the multipliers nothing to widen.
template <class T>
inline constexpr Tiles kPanelTiles{.tokens = kFloatTokens,
                                   .kernels = kFloatKernels<T, false>,
                                   .ticks = kFloatTicks<T> * kSumBlock / kDepthUnit,
                                   .short_height = kShortHeight};

/// For any others.
template <class T, bool kPaired = false>
inline constexpr Tiles kKeepingTiles{.tokens = kFloatTokens,
                                     .kernels = kFloatKernels<T, kPaired>,
                                     .ticks = kFloatTicks<T> * kSumBlock / kDepthUnit,
                                     .short_height = kShortHeight,
                                     .keeping = float_tile<T, kPaired, kTileRows.floats, true>,
                                     .keeping_rows = kTileRows.floats,
                                     .later = &kPanelTiles<float>};

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
