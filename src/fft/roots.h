// Roots of unity, at compile time and at run time.
#pragma once

#include <array>
#include <numbers>
#include <utility>

#include "fft/extended.h"
#include "twiddle/shape.h"

namespace twiddle::fft {

template <class T>
struct Root {
  T re;
  T im;
};

/// Entry p is 1 / p!. The first that is left out adds less than 2^-70 within an octant.
template <class Wide>
inline constexpr auto kTaylor = [] {
  std::array<Wide, 22> terms{1};
  for (std::size_t p = 1; p < terms.size(); ++p) terms[p] = terms[p - 1] / static_cast<double>(p);
  return terms;
}();

/// exp(-2 pi i k / n) for k >= 0, computed in `Wide` and rounded once to T.
///
/// The angle is reduced to the first octant in integers, so the error does not grow with k and
/// the symmetries of the circle hold exactly.
template <class T, class Wide = Extended>
constexpr Root<T> unit_root(Index k, Index n) {
  const Index eighths = 8 * (k % n);
  const Index octant = eighths / n;
  const Index from_axis = octant % 2 == 0 ? eighths % n : n - eighths % n;
  constexpr Wide kPi = Wide(std::numbers::pi) + 1.2246467991473532e-16;
  const Wide angle = kPi / 4 * (Wide(static_cast<double>(from_axis)) / static_cast<double>(n));

  Wide cos = 0;
  Wide sin = 0;
  for (int power = kTaylor<Wide>.size() - 2; power >= 0; power -= 2) {
    cos = kTaylor<Wide>[power] - cos * (angle * angle);
    sin = kTaylor<Wide>[power + 1] - sin * (angle * angle);
  }
  sin = sin * angle;

  if ((octant + 1) % 4 >= 2) std::swap(cos, sin);
  if (octant >= 2 && octant < 6) cos = -cos;
  if (octant < 4) sin = -sin;
  return {static_cast<T>(cos), static_cast<T>(sin)};
}

/// The factor a = (1 - i exp(-2 pi i k / n)) / 2 that `untangle` needs for bin k <= n/2 of n real
/// samples. It is stored as (ratio, scale), with a = scale (ratio - i), to save multiplications.
template <class T, class Wide>
constexpr Root<T> untangling_factor(Root<Wide> root) {
  return {static_cast<T>(root.re / (1 - root.im)), static_cast<T>(root.re / 2)};
}

template <class T>
constexpr Root<T> untangling_factor(Index k, Index n) {
  return untangling_factor<T>(unit_root<Extended>(k, n));
}

}  // namespace twiddle::fft
