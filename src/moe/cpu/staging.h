// Copies a block of plain weights into panels of float.
#pragma once

#include "moe/cpu/panels.h"
#include "moe/cpu/runs.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// Terms [k, k + depth) of columns [column, column + width).
struct Block {
  Index k;
  Index depth;
  Index column;
  Index width;
};

/// Writes `to[panel][k][column]`, with zeros up to whole panels and a whole `kDepthUnit`. A row of
/// `columns` is a column of weights.
template <class T>
void stage_block_of(const Matrix& columns, const Block& block, Index panel_stride, float* to) {
  const T* const from = reinterpret_cast<const T*>(columns.run(block.column, block.k, 0).data);
  const Index down = columns.column_stride / Index{sizeof(T)};
  const Index across = columns.row_stride / Index{sizeof(T)};
  const auto place = [=](Index k, Index column) TWIDDLE_INLINE_LAMBDA {
    return to + column / kPanel * panel_stride + k * kPanel + column % kPanel;
  };
  Index depth = 0;  // Of the part that goes by whole registers.
  Index width = 0;
  if (across == 1) {
    depth = block.depth;
    width = block.width / kPanel * kPanel;
    for (Index k = 0; k < depth; ++k) {
      float* row = place(k, 0);
      for (Index column = 0; column < width; column += kPanel, row += panel_stride) {
        simd::load_widened(from + k * down + column).store(row);
        simd::load_widened(from + k * down + column + kLanes).store(row + kLanes);
      }
    }
  } else if (down == 1) {
    depth = block.depth / kLanes * kLanes;
    width = block.width / kLanes * kLanes;
    for (Index column = 0; column < width; column += kLanes) {
      float* rows = place(0, column);
      for (Index k = 0; k < depth; k += kLanes, rows += kLanes * kPanel) {
        simd::Square<float> square;
        unroll<kLanes>([&](auto i) TWIDDLE_INLINE_LAMBDA {
          square[i] = simd::load_widened(from + (column + i) * across + k);
        });
        square = simd::transpose<float>(square);
        unroll<kLanes>([&](auto i) TWIDDLE_INLINE_LAMBDA { square[i].store(rows + i * kPanel); });
      }
    }
  }
  const Index padded_depth = round_up(block.depth, kDepthUnit);
  for (Index column = depth < padded_depth ? 0 : width; column < round_up(block.width, kPanel);
       ++column) {
    float* const terms = place(0, column);
    Index k = column < width ? depth : 0;
    for (; column < block.width && k < block.depth; ++k)
      terms[k * kPanel] = static_cast<float>(from[column * across + k * down]);
    for (; k < padded_depth; ++k) terms[k * kPanel] = 0;
  }
}

inline void stage_block(const Matrix& columns, const Block& block, Index panel_stride, float* to) {
  with_element(columns.format, []<class T>(T) { return &stage_block_of<T>; })(columns, block,
                                                                              panel_stride, to);
}

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
