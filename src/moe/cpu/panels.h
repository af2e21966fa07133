// The order of packed weights.
//
// An expert's columns are cut into panels, two SIMD registers wide, and a panel lies whole in
// memory with K outermost. Two panels make a strip. Zeros pad N to whole strips, and K to a
// multiple of `kDepthUnit`.
//
// | f32, f16 | For each k, the columns in order |
// | bf16 | For each k, column i of the first register beside column i of the second |
// | q8_0, q4_0 | For each block, the columns' scales. Then GGUF's bytes, two or four at a time from
// each column in turn. |
#pragma once

#include "core/integer.h"
#include "moe/format.h"

namespace twiddle::moe {

inline constexpr Index kDepthUnit = 4;

struct Panels {
  Format format;
  Index width;
  Index depth;

  /// Of the first `k` terms of one panel.
  constexpr Index bytes_before(Index k) const { return bytes_for(format, k * width); }
  constexpr Index panel_bytes() const { return bytes_before(round_up(depth, kDepthUnit)); }
  constexpr Index count(Index columns) const { return 2 * ceil_div(columns, 2 * width); }
  /// The place of a column among its panel's, for the formats that are not quantised.
  constexpr Index place(Index column) const {
    return format != Format::bf16 ? column
           : column < width / 2   ? 2 * column
                                  : 2 * column - width + 1;
  }
  /// For those that are.
  constexpr Index word_bytes() const { return format == Format::q8_0 ? 2 : 4; }
};

}  // namespace twiddle::moe
