// How a strip of weights is covered with register tiles.
#pragma once

#include "core/integer.h"
#include "moe/cpu/blocking.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

template <class T>
TWIDDLE_INLINE const std::byte* as_bytes(const T* pointer) {
  return reinterpret_cast<const std::byte*>(pointer);
}

inline constexpr Index kSliceBytes = kPanel * sizeof(float);  ///< In a copy.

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
  const bool keeps = tiles.keeps(rows);
  const Index kept = keeps ? tiles.keeping_rows : 0;
  const Tiles& rest = keeps ? *tiles.later : tiles;
  const Index count = ceil_div(rows - kept, rest.height());
  const Index least = (rows - kept) / count;
  const Index larger = (rows - kept) % count;
  alignas(64) std::array<std::byte, kSumBlock * kSliceBytes> copy;
  for (Index panel = 0; panel < all.panels; ++panel) {
    Tile tile{all.tokens, all.weights + panel * all.panel_stride,
              all.gap,    all.step,
              0,          1,
              all.depth,  all.sums + panel * kPanel,
              copy.data()};
    const auto run = [&](TileKernel kernel, Index some) {
      kernel(tile, prefetcher);
      tile.tokens += some * tiles.tokens.bytes;
      tile.sums += some * kSumPitch;
    };
    if (keeps) {
      run(tiles.keeping, kept);
      tile.weights = copy.data();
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
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kAcross; ++i)
      body(cells[i / kAcross][i % kAcross], i / kAcross, i % kAcross);
  }

  TWIDDLE_INLINE void clear() {
    each([](V& cell, int /*row*/, int /*across*/) TWIDDLE_INLINE_LAMBDA { cell = V::constant(0); });
  }
};

/// It has a source of its own.
void add_integer_tiles(GemmKernels& kernels);

TWIDDLE_INLINE void add_to(float* sums, Lanes terms) { (Lanes::load(sums) + terms).store(sums); }

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
