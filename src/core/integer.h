#pragma once

#include "twiddle/shape.h"

namespace twiddle {

/// For a >= 0 and b > 0, as is the next.
constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

/// The smallest prime that divides n >= 2.
constexpr Index smallest_factor(Index n) {
  for (Index p = 2; p * p <= n; ++p) {
    if (n % p == 0) return p;
  }
  return n;
}

/// The largest prime that divides n >= 2, or 1 for n = 1.
constexpr Index largest_factor(Index n) {
  while (smallest_factor(n) < n) n /= smallest_factor(n);
  return n;
}

/// The highest power of `prime` that divides n >= 1.
constexpr Index prime_power_in(Index n, Index prime) {
  Index power = 1;
  for (; n % prime == 0; n /= prime) power *= prime;
  return power;
}

}  // namespace twiddle
