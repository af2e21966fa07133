// How the CPU factors one transform: plain data from a pure function.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "twiddle/shape.h"

namespace twiddle::fft {

/// The sizes that have an unrolled butterfly. Other primes take a direct one, or Rader's.
inline constexpr std::array kUnrolledRadices = {2, 3, 4, 5, 7, 8, 9, 11, 13};

/// One in-place pass over a tile, by decimation in time. The tile is cut into blocks of
/// `radix * stride` slots, and butterfly b of a block joins its slots b, b + stride, and so on.
struct Stage {
  Index radix;
  Index stride;
  /// The product of the earlier radices that are coprime to this one. Coprime factors need no
  /// twiddles between them (Good and Thomas), so butterfly b multiplies its point j by
  /// exp(-2 pi i j (b / inner) / (radix * stride / inner)), which is 1 for all b < inner.
  Index inner;
};

/// The stages expect their input, and leave their output, in a scrambled order. Loads and stores
/// undo that for free by addressing the tile through `input_slot` and `output_slot`.
struct Schedule {
  Index length = 1;
  std::vector<Stage> stages;
};

Schedule make_schedule(Index length);

/// The slot for each input point, and the slot of each output bin.
std::vector<Index> input_slots(const Schedule& schedule);
std::vector<Index> output_slots(const Schedule& schedule);

/// Such as "200 = 8 x (5 x 5)". Twiddles stand only between the radices inside brackets.
std::string to_string(const Schedule& schedule);

}  // namespace twiddle::fft
