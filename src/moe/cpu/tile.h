// What a register tile is given, and how a strip of weights is covered with tiles.
#pragma once

#include <span>

#include "core/integer.h"
#include "moe/cpu/blocking.h"
#include "simd/unroll.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// Pieces of memory at even distances.
struct Region {
  const std::byte* start;
  Index pieces;
  Index piece_bytes;
  Index stride;
};

/// Asks for the next block of weights a little at a time, while tiles work on this one. It runs
/// through the two halves of the block side by side, since memory serves two streams faster.
class Prefetcher {
 public:
  TWIDDLE_INLINE Prefetcher(const Region& region, Index ticks)
      : piece_(region.start),
        gap_(ceil_div(region.pieces, 2) * region.stride),
        stride_(region.stride),
        end_(region.piece_bytes << kFraction),
        step_(ceil_div(region.pieces, 2) * end_ / std::max<Index>(ticks, 1)) {}

  /// The ticks that keep pace with reading this many bytes.
  static constexpr int ticks_for(Index bytes) { return static_cast<int>(ceil_div(bytes, 128)); }

  template <int kTicks>
  TWIDDLE_INLINE void tick() {
    unroll<kTicks>([&](auto /*tick*/) TWIDDLE_INLINE_LAMBDA {
      simd::prefetch(piece_, offset_ >> kFraction);
      simd::prefetch(piece_, (offset_ >> kFraction) + gap_);
      offset_ += step_;
    });
    if (offset_ < end_) [[likely]]
      return;
    offset_ = 0;
    piece_ += stride_;
  }

 private:
  static constexpr int kFraction = 8;  // Offsets are fixed-point.

  const std::byte* piece_;
  Index gap_;
  Index stride_;
  Index end_;
  Index step_;
  Index offset_ = 0;
};

/// Adds the product of a few rows of tokens and some panels to `sums`.
struct Tile {
  const std::byte* tokens;
  const std::byte* weights;
  Index step;  ///< From the weights of one k to those of the next. Blocks ignore it.
  Index panel_stride;
  Index depth;
  float* sums;
};

struct TileKernel {
  void (*run)(const Tile&, Prefetcher&);
  Index panels;  ///< 1, or 2 if one would leave too few sums in flight to fill the pipes.
};

/// The tiles for one format, by their rows less one.
struct Tiles {
  std::span<const TileKernel> kernels;
  Index token_bytes;  ///< Of one row's block.
  Index ticks;        ///< That one panel takes over `kQuantBlock` terms.

  Index count(Index rows) const { return ceil_div(rows, std::ssize(kernels)); }
  Index ticks_for(Index rows, Index panels, Index depth) const {
    return count(rows) * panels * ticks * depth / kQuantBlock;
  }
};

/// `{kernel(1), kernel(2), ...}`, with compile-time arguments.
template <int kRows, class Kernel>
constexpr auto tile_table(Kernel kernel) {
  return [&]<int... kLess>(std::integer_sequence<int, kLess...>) {
    return std::array{kernel(std::integral_constant<int, kLess + 1>())...};
  }(std::make_integer_sequence<int, kRows>());
}

/// Covers `rows` by `panels`, a panel at a time so that it stays in the first-level cache. The
/// tiles share the rows evenly, since a last small one would take as long as a larger one.
inline void run_tiles(const Tiles& tiles, const Tile& all, Index rows, Index panels,
                      Prefetcher& prefetcher) {
  const Index count = tiles.count(rows);
  const Index least = rows / count;
  const Index larger = rows % count;
  for (Index panel = 0; panel < panels; panel += tiles.kernels[least - 1].panels) {
    Tile tile = all;
    tile.weights += panel * all.panel_stride;
    tile.sums += panel * kPanel;
    for (Index i = 0; i < count; ++i) {
      const Index some = i < larger ? least + 1 : least;
      tiles.kernels[some - 1].run(tile, prefetcher);
      tile.tokens += some * tiles.token_bytes;
      tile.sums += some * kSumPitch;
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
