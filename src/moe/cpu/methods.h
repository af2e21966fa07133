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

template <class T>
TWIDDLE_INLINE const std::byte* as_bytes(const T* pointer) {
  return reinterpret_cast<const std::byte*>(pointer);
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
              {as_bytes(with.tokens), region(block).start, panels_.bytes_before(1), panel_bytes_,
               block.depth, with.sums},
              with.rows, 2, prefetcher);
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

/// Room for a staged block. Its panels are a line more than their size apart, to spread them over
/// the cache's sets.
using Stage = std::array<float, (kStagedWidth / kPanel) * (kStagedDepth * kPanel + 16)>;

/// Any strides: copies the block into panels first.
class StagedMethod : public PlainMethod {
 public:
  StagedMethod(const Matrix& columns, Index depth, Index width, Stage& stage)
      : PlainMethod(columns, depth, width), stage_(stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index panels = 2 * ceil_div(block.width, kStrip);
    Prefetcher prefetcher(next, kFloatTiles<float>.ticks_for(with.rows, panels, block.depth));
    multiply(block, with, prefetcher);
  }

 protected:
  void multiply(const Block& block, const Operands<Tokens>& with, Prefetcher& prefetcher) const {
    const Index panels = 2 * ceil_div(block.width, kStrip);
    const Index stride = depth * kPanel + 16;
    if (block.width <= (panels - 1) * kPanel)
      std::fill_n(&stage_[(panels - 1) * stride], stride, 0);
    stage_block(columns(), block, stride, stage_.data());
    run_tiles(
        kFloatTiles<float>,
        {as_bytes(&with.tokens->values[block.k % kSumBlock]), as_bytes(stage_.data()),
         kPanel * Index{sizeof(float)}, stride * Index{sizeof(float)}, block.depth, with.sums},
        with.rows, panels, prefetcher);
  }

 private:
  Stage& stage_;
};

/// Few rows, and weights whose columns are neighbours. A block is shallow and as wide as the task,
/// so that memory is read in order. Only the ragged edges are staged.
template <class T>
class DirectMethod : public StagedMethod {
 public:
  DirectMethod(const Matrix& columns, Stage& stage)
      : StagedMethod(columns, kDirectDepth, kMostTaskColumns, stage) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index whole = block.depth % kDepthUnit == 0 ? block.width / kStrip * kStrip : 0;
    Prefetcher prefetcher(next, kFloatTiles<T>.ticks_for(with.rows, whole / kPanel, block.depth));
    run_tiles(kFloatTiles<T>,
              {as_bytes(&with.tokens->values[block.k % kSumBlock]), region(block).start,
               columns().column_stride, kPanel * Index{sizeof(T)}, block.depth, with.sums},
              with.rows, whole / kPanel, prefetcher);
    if (whole == block.width) return;
    Prefetcher idle({next.start, 0, 1, 0}, 1);
    StagedMethod::multiply({block.k, block.depth, block.column + whole, block.width - whole},
                           {with.tokens, with.rows, with.sums + whole}, idle);
  }
};

/// Few rows, and weights whose terms are neighbours.
template <class T>
class DotMethod : public PlainMethod {
 public:
  DotMethod(const Matrix& columns, Index rows)
      : PlainMethod(columns,
                    std::bit_floor<std::size_t>(
                        std::max<Index>(kDotSlabBytes / Index{sizeof(Tokens)} / rows, 2)) *
                        kSumBlock,
                    4 * kDotColumns) {}

  void multiply(const Block& block, const Operands<Tokens>& with, const Region& next) const {
    const Index tiles = ceil_div(with.rows, kTileRows.dots);
    Prefetcher prefetcher(
        next, tiles * round_up(block.width, kDotColumns) / 2 * (block.depth / kDotStep<T>));
    for (Index first = 0; first < block.width; first += kDotColumns) {
      DotTile tile{
          with.tokens->values.data(), with.rows * kSumBlock, {}, block.depth, with.sums + first};
      for (Index i = 0; i < kDotColumns; ++i)
        tile.columns[i] =
            columns().run(block.column + std::min(first + i, block.width - 1), block.k, 0).data;
      for (Index i = 0; i < tiles; ++i) {
        const Index rows = (with.rows + i) / tiles;
        kDotKernels<T>[rows - 1](tile, prefetcher);
        tile.tokens += rows * kSumBlock;
        tile.sums += rows * kSumPitch;
      }
    }
  }
};

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
