// The range of each integer in a kernel, by which the builder settles much of its indexing.
#pragma once

#include <limits>
#include <span>

#include "gpu/kernel.h"

namespace twiddle::gpu {

/// Both ends are included. A condition counts as 0 or 1.
struct Bounds {
  Index least = std::numeric_limits<int>::min();
  Index most = std::numeric_limits<int>::max();

  bool is_exact() const { return least == most; }
};

/// `known` has those of the instructions before it.
Bounds bounds_of(const Instruction& instruction, std::span<const Bounds> known, int group_threads);

}  // namespace twiddle::gpu
