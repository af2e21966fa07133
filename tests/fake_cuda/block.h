#pragma once

#include <vector>

#include "fake.h"
#include "hooks.h"

namespace fake_cuda {

/// Runs a grid, one block at a time. Each parameter is an address or a number. Throws `Fault`.
void run_grid(KernelHooks& kernel, unsigned blocks, unsigned threads, unsigned dynamic_bytes,
              std::vector<Address> parameters);

}  // namespace fake_cuda
