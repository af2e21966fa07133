// The sizes that `calibrate` measures.
#pragma once

#include "measure/case.h"

namespace twiddle::measure {

/// One kernel in one type, from the smallest size to the largest.
struct Ladder {
  std::string_view kernel;
  std::vector<Case> rungs;
  /// Whether its top rung is the kernel's main size.
  bool is_main = false;
  /// It differs from another ladder only where that one uses them.
  bool needs_tensor_cores = false;
};

std::vector<Ladder> kernel_ladders();

/// Round trips to a GPU. A case's `bytes` is the sum of both ways.
std::vector<Case> transfer_ladder();

}  // namespace twiddle::measure
