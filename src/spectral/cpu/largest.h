// The largest of the gradients that `differentiate_columns` wrote.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "spectral/backend.h"

namespace twiddle::spectral {

/// Over `count` runs of `lanes`, a slot apart. Without their sign, floats are ordered as their bits
/// are, with NaN on top.
template <class T, class Magnitude>
double largest_magnitude(const T* slots, Index count, Index lanes, const Magnitude& magnitude) {
  std::uint64_t bits = 0;
  for (const T* run = slots; run < slots + count * 2 * lanes; run += 2 * lanes) {
    for (Index lane = 0; lane < lanes; ++lane)
      bits = std::max(bits, std::bit_cast<std::uint64_t>(std::abs(magnitude(run + lane))));
  }
  return std::bit_cast<double>(bits);
}

template <class T>
void raise_to_largest(MaxGradient& largest, const T* gradients, Index columns, const GridAxis& y,
                      Index lanes) {
  const auto part = [](const T* at) -> double { return *at; };
  const auto square = [&](const T* at) {
    return part(at) * part(at) + part(at + lanes) * part(at + lanes);
  };
  const auto largest_in = [&](Index column, Index axis) {
    const Index line = y.points * 2 * lanes;
    return y.real
               ? largest_magnitude(gradients + column * line + axis * lanes, y.points, lanes, part)
               : std::sqrt(largest_magnitude(gradients + (2 * column + axis) * line, y.points,
                                             lanes, square));
  };
  for (Index column = 0; column < columns; ++column)
    largest = {larger(largest.x, largest_in(column, 0)), larger(largest.y, largest_in(column, 1))};
}

}  // namespace twiddle::spectral
