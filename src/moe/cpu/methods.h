// The ways to multiply tokens by one block of an expert's weights.
//
// Each method gives the `Tokens` that it reads, the size of its blocks, the `region` of memory that
// a block takes, and `multiply`, which asks for the next block's region as it goes.
#pragma once

#include "moe/cpu/dot_tiles.h"
#include "moe/cpu/integer_tiles.h"
#include "moe/cpu/staging.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// A block's tokens and sums. `tokens` holds `rows` for each block of the sum, from that of the
/// block's first term on.
template <class Tokens>
struct Operands {
  const Tokens* tokens;
  Index rows;
  float* sums;
};

/// The terms whose tokens fit in `room`, as a power of two and at least one block.
inline Index terms_in(Index room, Index block_bytes) {
  return std::bit_floor<std::size_t>(std::max<Index>(room / block_bytes, 1)) * kSumBlock;
}

template <class TokenBlock>
class PackedMethod {
 public:
  using Tokens = TokenBlock;
  static constexpr Index kAlignedColumns = kStrip;
  const Index depth = kSumBlock;
  const Index width = kStrip;

  PackedMethod(const Tiles& tiles, const Experts& experts, Index expert)
      : tiles_(tiles),
        panels_{experts.format, kPanel, experts.depth},
        panel_bytes_(panels_.panel_bytes()),
        data_(experts.data + expert * experts.expert_stride) {}

  Region region(const Block& block) const {
    return {data_ + block.column / kPanel * panel_bytes_ + panels_.bytes_before(block.k), 2,
            panels_.bytes_before(block.depth), panel_bytes_};
  }

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    Prefetcher prefetcher(next, tiles_.ticks_for(with.rows, 2, block.depth));
    run_tiles(tiles_,
              {as_bytes(with.tokens), region(block).start, panels_.bytes_before(1), panel_bytes_, 2,
               block.depth, with.sums},
              with.rows, prefetcher);
  }

 private:
  const Tiles& tiles_;
  Panels panels_;
  Index panel_bytes_;
  const std::byte* data_;
};

/// What the methods for plain weights share.
class PlainMethod {
 public:
  using Tokens = FloatTokens;
  static constexpr Index kAlignedColumns = 1;
  const Index depth;
  const Index width;

  Region region(const Block& block) const {
    const std::byte* const start = columns_.run(block.column, block.k, 0).data;
    const Index size = bytes_for(columns_.format, 1);
    return columns_.row_stride == size
               ? Region{start, block.depth, block.width * size, columns_.column_stride}
               : Region{start, block.width, block.depth * size, columns_.row_stride};
  }

 protected:
  PlainMethod(const Matrix& columns, Index depth, Index width)
      : depth(depth), width(width), columns_(columns) {}

  const Matrix& columns() const { return columns_; }

 private:
  Matrix columns_;
};

/// Any strides: copies each strip into panels first.
class StagedMethod : public PlainMethod {
 public:
  StagedMethod(const Matrix& columns, Stage& stage)
      : StagedMethod(columns, kSumBlock, kStrip, stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index strips = ceil_div(block.width, kStrip);
    Prefetcher prefetcher(next, kPanelTiles<float>.ticks_for(with.rows, 2 * strips, block.depth));
    stage_and_multiply(block, 0, with, prefetcher);
  }

 protected:
  StagedMethod(const Matrix& columns, Index depth, Index width, Stage& stage)
      : PlainMethod(columns, depth, width), stage_(stage) {}

  /// From the block's column `first` on.
  void stage_and_multiply(const Block& block, Index first, const Operands<Tokens>& with,
                          Prefetcher& prefetcher) const {
    for (; first < block.width; first += kStrip) {
      for (Index panel = 0; panel < 2; ++panel) {
        const Index column = first + panel * kPanel;
        stage_panel(columns(),
                    {block.k, block.depth, block.column + column,
                     std::clamp<Index>(block.width - column, 0, kPanel)},
                    stage_[panel].data());
      }
      run_tiles(
          kPanelTiles<float>,
          {as_bytes(&with.tokens->values[block.k % kSumBlock]), as_bytes(stage_.data()),
           kPanel * Index{sizeof(float)}, sizeof(stage_[0]), 2, block.depth, with.sums + first},
          with.rows, prefetcher);
    }
  }

 private:
  Stage& stage_;
};

/// Weights whose columns are neighbours. Only the ragged edges are staged.
template <class T>
class DirectMethod : public StagedMethod {
 public:
  DirectMethod(const Matrix& columns, Index rows, Stage& stage)
      : StagedMethod(columns, rows <= kMostShallowRows ? kShallowDepth : kDeepDepth,
                     rows <= kMostShallowRows ? kMostTaskColumns : kDeepWidth, stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index whole = block.depth % kDepthUnit == 0 ? block.width / kStrip * kStrip : 0;
    const Tiles& tiles = kKeepingTiles<T>;
    Prefetcher prefetcher(next,
                          tiles.ticks_for(with.rows, ceil_div(block.width, kPanel), block.depth));
    run_tiles(tiles,
              {as_bytes(&with.tokens->values[block.k % kSumBlock]), region(block).start,
               columns().column_stride, kPanel * Index{sizeof(T)}, whole / kPanel, block.depth,
               with.sums},
              with.rows, prefetcher);
    stage_and_multiply(block, whole, with, prefetcher);
  }
};

/// Few rows, and weights whose terms are neighbours.
template <class T>
class DotMethod : public PlainMethod {
 public:
  DotMethod(const Matrix& columns, Index rows)
      : PlainMethod(columns, kDotDepth, kDotWidth),
        chunk_(terms_in(kDotChunkBytes, rows * sizeof(Tokens))) {}

  /// A chunk of the tokens stays in the first-level cache while all the block's columns pass.
  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index steps = 2 * ceil_div(block.width, kDotColumns) * (block.depth / kDotStep);
    Prefetcher prefetcher(next, ceil_div(with.rows, kTileRows.dots) * steps * kDotTicks<T>);
    for (Index k = 0; k < block.depth;) {
      const Index left = block.depth - k;
      const Index some = left < kDotStep ? left : std::min(chunk_, left / kDotStep * kDotStep);
      const float* const tokens = &with.tokens[k / kSumBlock * with.rows].values[k % kSumBlock];
      for (Index first = 0; first < block.width; first += kDotColumns) {
        DotTile tile{tokens, with.rows * kSumBlock, {}, some, with.sums + first};
        for (Index i = 0; i < kDotColumns; ++i) {
          const Index column = block.column + std::min(first + i, block.width - 1);
          tile.columns[i] = columns().run(column, block.k + k, 0).data;
        }
        (some < kDotStep ? run_tail : run_rows)(tile, with.rows, prefetcher);
      }
      k += some;
    }
  }

 private:
  /// Less than a step, through a copy with zeros after it.
  static void run_tail(DotTile tile, Index rows, Prefetcher& prefetcher) {
    std::array<std::array<T, kDotStep>, kDotColumns> tails{};
    for (Index i = 0; i < kDotColumns; ++i) {
      std::memcpy(tails[i].data(), tile.columns[i], tile.depth * sizeof(T));
      tile.columns[i] = as_bytes(tails[i].data());
    }
    tile.depth = kDotStep;
    run_rows(tile, rows, prefetcher);
  }

  static void run_rows(DotTile tile, Index rows, Prefetcher& prefetcher) {
    const Index tiles = ceil_div(rows, kTileRows.dots);
    for (Index i = 0; i < tiles; ++i) {
      const Index some = (rows + i) / tiles;
      kDotKernels<T>[some - 1](tile, prefetcher);
      tile.tokens += some * kSumBlock;
      tile.sums += some * kSumPitch;
    }
  }

  Index chunk_;
};

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
