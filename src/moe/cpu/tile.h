// What a register tile is given, and how a strip of weights is covered with tiles.
#pragma once

#include <span>

#include "core/integer.h"
#include "moe/cpu/blocking.h"
#include "moe/cpu/prefetcher.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

template <class T>
TWIDDLE_INLINE const std::byte* as_bytes(const T* pointer) {
  return reinterpret_cast<const std::byte*>(pointer);
}

/// Adds the product of a few rows of tokens and some panels to `sums`.
struct Tile {
  const std::byte* tokens;
  const std::byte* weights;
  Index gap;   ///< From an even slice of a panel to the odd one after it.
  Index step;  ///< From one pair of slices to the next.
  Index panel_stride;
  Index panels;  ///< For a short tile. The others take one.
  Index depth;
  float* sums;
  float* copy = nullptr;  ///< Where a tile that keeps its weights puts them, as a panel of float.
};

inline constexpr Index kSliceBytes = kPanel * sizeof(float);  ///< In a copy.

using TileKernel = void (*)(const Tile&, Prefetcher&);

/// The tiles for one format.
struct Tiles {
  std::span<const TileKernel> kernels;  ///< By their rows less one.
  Index token_bytes;                    ///< Of one row's block.
  Index ticks;                          ///< That one panel takes over `kQuantBlock` terms.
  Index short_height = 0;               ///< Up to here, a tile loops over the panels itself.
  /// For weights that are slow to read again. If the rows are many, then this tile of full height
  /// goes first and keeps a copy for the `later` ones.
  TileKernel keeping = nullptr;
  const Tiles* later = nullptr;

  Index height() const { return std::ssize(kernels); }
  bool keeps(Index rows) const { return keeping != nullptr && 2 * rows > 3 * height(); }
  Index ticks_for(Index rows, Index panels, Index depth) const {
    const Index again = keeps(rows) ? later->ticks : ticks;
    return (ticks + (rows - 1) / height() * again) * panels * depth / kQuantBlock;
  }
};

/// `{kernel(1), kernel(2), ...}`, with compile-time arguments.
template <int kRows, class Kernel>
constexpr auto tile_table(Kernel kernel) {
  return [&]<int... kLess>(std::integer_sequence<int, kLess...>) {
    return std::array{kernel(std::integral_constant<int, kLess + 1>())...};
  }(std::make_integer_sequence<int, kRows>());
}

/// Covers `rows` by the panels. Tiles go down a panel at a time, so that it stays in the
/// first-level cache. They share the rows evenly, since a last small tile would take as long as a
/// larger one.
inline void run_tiles(const Tiles& tiles, const Tile& all, Index rows, Prefetcher& prefetcher) {
  if (rows <= tiles.short_height) return tiles.kernels[rows - 1](all, prefetcher);
  const Index kept = tiles.keeps(rows) ? tiles.height() : 0;
  const Tiles& rest = kept > 0 ? *tiles.later : tiles;
  const Index count = ceil_div(rows - kept, rest.height());
  const Index least = (rows - kept) / count;
  const Index larger = (rows - kept) % count;
  alignas(64) std::array<float, kSumBlock * kPanel> copy;
  for (Index panel = 0; panel < all.panels; ++panel) {
    Tile tile{all.tokens, all.weights + panel * all.panel_stride,
              all.gap,    all.step,
              0,          1,
              all.depth,  all.sums + panel * kPanel,
              copy.data()};
    const auto run = [&](TileKernel kernel, Index some) {
      kernel(tile, prefetcher);
      tile.tokens += some * tiles.token_bytes;
      tile.sums += some * kSumPitch;
    };
    if (kept > 0) {
      run(tiles.keeping, kept);
      tile.weights = as_bytes(copy.data());
      tile.gap = kSliceBytes;
      tile.step = 2 * kSliceBytes;
    }
    for (Index i = 0; i < count; ++i) {
      const Index some = i < larger ? least + 1 : least;
      run(rest.kernels[some - 1], some);
    }
  }
}

/// One value for each row of a tile and each of its registers across.
template <class V, int kRows, int kAcross = 2>
struct Grid {
  std::array<std::array<V, kAcross>, kRows> cells;

  template <class Body>
  TWIDDLE_INLINE void each(const Body& body) {
    unroll<kRows * kAcross>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      body(cells[i / kAcross][i % kAcross], i / kAcross, i % kAcross);
    });
  }

  TWIDDLE_INLINE void clear() {
    each([](V& cell, int /*row*/, int /*across*/) TWIDDLE_INLINE_LAMBDA { cell = V::constant(0); });
  }
};

TWIDDLE_INLINE void add_to(float* sums, Lanes terms) { (Lanes::load(sums) + terms).store(sums); }

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
