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

/// Whether memory sets the pace, as it does up to a row for each byte of a float. The hardware then
/// prefetches best, given several long streams.
inline bool is_streamed(Format format, Index rows) {
  return !is_quantized(format) && rows <= bytes_for(format, 1);
}

/// A streamed tile that is wide reads all four stripes. One that is not reads a panel's two, and
/// nudges the hardware on.
template <class TokenBlock>
class PackedMethod {
 public:
  using Tokens = TokenBlock;
  static constexpr Index kAlignedColumns = kStrip;
  const Index depth = kSumBlock;
  const Index width;

  PackedMethod(const Tiles& tiles, const Experts& experts, const Task& task)
      : width(is_streamed(experts.format, task.rows) && !is_wide(tiles, task.rows) ? kPanel
                                                                                   : kStrip),
        tiles_(tiles),
        panels_(experts.format, kPanel, experts.depth, experts.columns),
        data_(experts.data + task.expert * experts.expert_stride) {}

  Region region(const Block& block) const {
    return {data_ + panels_.offset(block.column / kPanel, block.k), Panels::kStripes,
            panels_.bytes_before(block.depth), panels_.stripe_bytes()};
  }

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Region own = region(block);
    const Tile tile{.tokens = as_bytes(with.tokens),
                    .weights = own.start,
                    .gap = own.stride,
                    .step = panels_.bytes_before(2 * panels_.slice_terms),
                    .panel_stride = 2 * own.stride,
                    .panels = width / kPanel,
                    .depth = block.depth,
                    .sums = with.sums};
    const Index ticks = tiles_.ticks_for(with.rows, tile.panels, block.depth);
    Prefetcher prefetcher =
        !is_streamed(panels_.format, with.rows) ? Prefetcher(next, ticks)
        : width == kPanel
            ? Prefetcher({own.start + kNearBytes, 2, own.piece_bytes, own.stride}, ticks)
            : Prefetcher(own.start);
    run_tiles(tiles_, tile, with.rows, prefetcher);
  }

 private:
  static bool is_wide(const Tiles& tiles, Index rows) {
    return rows <= std::min<Index>(kWideHeight, tiles.short_height);
  }

  const Tiles& tiles_;
  Panels panels_;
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
      : PlainMethod(columns, kSumBlock, kStrip), stage_(stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    Prefetcher prefetcher(next, kPanelTiles<float>.ticks_for(with.rows, 2, block.depth));
    stage_and_multiply(block, 0, with, prefetcher);
  }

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
           kSliceBytes, 2 * kSliceBytes, sizeof(stage_[0]), 2, block.depth, with.sums + first},
          with.rows, prefetcher);
    }
  }

 private:
  Stage& stage_;
};

/// Weights whose columns are neighbours. Only the ragged edges are staged.
template <class T>
class DirectMethod : public PlainMethod {
 public:
  DirectMethod(const Matrix& columns, Index rows, Stage& stage)
      : PlainMethod(columns, rows <= kMostShallowRows ? kShallowDepth : kDeepDepth,
                    rows <= kMostShallowRows ? kMostTaskColumns : kDeepWidth),
        edges_(columns, stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index whole = block.depth % kDepthUnit == 0 ? block.width / kStrip * kStrip : 0;
    const Tiles& tiles = kKeepingTiles<T>;
    Prefetcher prefetcher(next,
                          tiles.ticks_for(with.rows, ceil_div(block.width, kPanel), block.depth));
    run_tiles(tiles,
              {as_bytes(&with.tokens->values[block.k % kSumBlock]), region(block).start,
               columns().column_stride, 2 * columns().column_stride, kPanel * Index{sizeof(T)},
               whole / kPanel, block.depth, with.sums},
              with.rows, prefetcher);
    edges_.stage_and_multiply(block, whole, with, prefetcher);
  }

 private:
  StagedMethod edges_;
};

/// The same for streamed rows. A tile's terms lie far apart, so that the next tile's follow on from
/// them in memory.
template <class T>
class SpreadMethod : public PlainMethod {
 public:
  SpreadMethod(const Matrix& columns, Stage& stage)
      : PlainMethod(columns, kSumBlock, kMostTaskColumns), edges_(columns, stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& /*next*/) const {
    const Index spacing = block.depth / kStreams;
    const Index whole = block.width / kStrip * kStrip;
    const Index stride = columns().column_stride;
    Prefetcher idle(as_bytes(with.tokens));
    std::array<FloatTokens, sizeof(T)> picked;
    for (Index first = 0; first < spacing; ++first) {
      for (Index row = 0; row < with.rows; ++row) {
        for (Index i = 0; i < kStreams; ++i)
          picked[row].values[i] = with.tokens[row].values[first + i * spacing];
      }
      run_tiles(
          kKeepingTiles<T>,
          {as_bytes(picked.data()), region(block).start + first * stride, spacing * stride,
           2 * spacing * stride, kPanel * Index{sizeof(T)}, whole / kPanel, kStreams, with.sums},
          with.rows, idle);
    }
    const Index done = spacing * kStreams;
    if (done < block.depth)
      edges_.stage_and_multiply({block.k + done, block.depth - done, block.column, whole}, 0, with,
                                idle);
    edges_.stage_and_multiply(block, whole, with, idle);
  }

 private:
  StagedMethod edges_;
};

/// Few rows, and weights whose terms are neighbours.
template <class T>
class DotMethod : public PlainMethod {
 public:
  DotMethod(const Matrix& columns, Index rows)
      : PlainMethod(columns, kDotDepth,
                    is_streamed(columns.format, rows) ? kMostTaskColumns : kDotWidth),
        chunk_(is_streamed(columns.format, rows)
                   ? kDotDepth
                   : terms_in(kDotChunkBytes, rows * sizeof(Tokens))) {}

  /// A chunk of the tokens stays in the first-level cache while all the block's columns pass. A
  /// tile's columns lie far apart, so that the next tile's follow on from them in memory.
  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index spacing = ceil_div(block.width, kDotColumns);
    const Index steps =
        ceil_div(with.rows, kTileRows.dots) * 2 * spacing * (block.depth / kDotStep);
    Prefetcher prefetcher = is_streamed(columns().format, with.rows)
                                ? Prefetcher(as_bytes(with.tokens))
                                : Prefetcher(next, steps * kDotTicks<T>);
    for (Index k = 0; k < block.depth;) {
      const Index left = block.depth - k;
      const Index some = left < kDotStep ? left : std::min(chunk_, left / kDotStep * kDotStep);
      const float* const tokens = &with.tokens[k / kSumBlock * with.rows].values[k % kSumBlock];
      for (Index first = 0; first < spacing; ++first) {
        DotTile tile{tokens, with.rows * kSumBlock, {}, {}, some, with.sums};
        for (Index i = 0, column = first; i < kDotColumns; ++i, column += spacing) {
          tile.columns[i] =
              columns().run(block.column + std::min(column, block.width - 1), block.k + k, 0).data;
          tile.places[i] = column < block.width ? column : DotTile::kNowhere;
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
