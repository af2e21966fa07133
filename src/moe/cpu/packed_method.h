// The method for packed weights.
#pragma once

#include "moe/cpu/float_tiles.h"
#include "moe/cpu/method.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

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

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
