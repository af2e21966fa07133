#pragma once

#include "block.h"

namespace cuda_double {

/// Loads what the double's NVRTC gave as machine code.
KernelHooks* load_module(const void* image);

}  // namespace cuda_double
