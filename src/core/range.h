#pragma once

#include <algorithm>

#include "twiddle/shape.h"

namespace twiddle {

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
};

/// Share `part` of `parts` in [0, count). The first shares are one longer than the last.
constexpr Range share_of(Index count, Index parts, Index part) {
  const auto start = [&](Index i) { return i * (count / parts) + std::min(i, count % parts); };
  return {start(part), start(part + 1)};
}

}  // namespace twiddle
