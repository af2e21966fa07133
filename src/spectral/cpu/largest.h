// The largest of the gradients that `differentiate_columns` wrote.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "core/integer.h"
#include "spectral/backend.h"

namespace twiddle::spectral {

/// The largest square in one line: of a complex number, or of either part.
template <class T>
double largest_square(const T* slots, Index count, Index lanes, bool is_real) {
  // Without their sign, floats are ordered as their bits are, with NaN on top.
  const auto rank = [](double square) { return std::bit_cast<std::uint64_t>(std::abs(square)); };
  std::uint64_t largest = 0;
  for (const T* slot = slots; slot < slots + count * 2 * lanes; slot += 2 * lanes) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const double re = slot[lane];
      const double im = slot[lanes + lane];
      largest = std::max(
          largest, is_real ? std::max(rank(re * re), rank(im * im)) : rank(re * re + im * im));
    }
  }
  return std::bit_cast<double>(largest);
}

template <class T>
void raise_to_largest(MaxGradient& largest, const T* gradients, Index columns, const GridAxis& y,
                      Index lanes) {
  for (Index line = 0; line < 2 * ceil_div(columns, y.real ? 2 : 1); ++line) {
    double& along = line % 2 == 0 ? largest.x : largest.y;
    const T* const slots = gradients + line * y.points * 2 * lanes;
    along = larger(along, std::sqrt(largest_square(slots, y.points, lanes, y.real)));
  }
}

}  // namespace twiddle::spectral
