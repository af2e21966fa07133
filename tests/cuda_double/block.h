#pragma once

#include <vector>

#include "double.h"
#include "hooks.h"

namespace cuda_double {

/// Runs a grid, one block at a time. Each parameter is an address or a number. Throws `Fault`.
void run_grid(KernelHooks& kernel, unsigned blocks, unsigned threads,
              std::vector<Address> parameters);

}  // namespace cuda_double
