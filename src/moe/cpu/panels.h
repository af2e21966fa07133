// The order of packed weights.
//
// An expert's columns are cut into panels, two SIMD registers wide, and two panels make a strip. A
// panel is a series of slices along K. A slice of floats is one term of each column, in order, or
// for bfloat16 with the columns of the two registers interleaved. A quantised slice is one block of
// each column: first their scales, and then GGUF's bytes, a word from each column in turn.
//
// Memory serves several streams faster than one, so the slices are dealt into four stripes, by
// whether the panel is odd and whether the slice is. Zeros pad N to whole strips, and K to whole
// pairs of slices and a multiple of `kDepthUnit`.
#pragma once

#include <algorithm>

#include "core/integer.h"
#include "moe/format.h"

namespace twiddle::moe {

inline constexpr Index kDepthUnit = 4;

struct Panels {
  static constexpr Index kStripes = 4;

  constexpr Panels(Format format, Index width, Index depth, Index columns)
      : format(format),
        width(width),
        slice_terms(is_quantized(format) ? kQuantBlock : 1),
        strips(ceil_div(columns, 2 * width)),
        run_bytes(bytes_before(round_up(depth, std::max(2 * slice_terms, kDepthUnit)))) {}

  /// Of a panel's first `k` terms, in one of its stripes. `k` ends a pair of slices.
  constexpr Index bytes_before(Index k) const { return bytes_for(format, k * width / 2); }
  constexpr Index stripe_bytes() const { return strips * run_bytes; }

  /// Of the slice that holds term `k`.
  constexpr Index offset(Index panel, Index k) const {
    const Index slice = is_quantized(format) ? k / kQuantBlock : k;
    return (panel % 2 * 2 + slice % 2) * stripe_bytes() + panel / 2 * run_bytes +
           bytes_before(slice / 2 * 2 * slice_terms);
  }

  /// The place of a column in a slice of floats.
  constexpr Index place(Index column) const {
    if (format != Format::bf16) return column;
    return column < width / 2 ? 2 * column : 2 * column - width + 1;
  }

  Format format;
  Index width;
  Index slice_terms;
  Index strips;
  Index run_bytes;  ///< One panel's share of a stripe.
};

}  // namespace twiddle::moe
