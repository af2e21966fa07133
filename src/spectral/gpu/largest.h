// The largest of a chunk's gradients.
#pragma once

#include "gpu/runtime.h"
#include "spectral/backend.h"

namespace twiddle::spectral {

inline constexpr Index kLargestGroups = 256;
inline constexpr Index kLargestScratchBytes = 2 * kLargestGroups * sizeof(double);

gpu::Kernel make_largest_kernel(bool is_real, bool is_double);

/// `gradients` is [fields][2][points]. It waits for the device.
MaxGradient find_largest(const gpu::Program& program, const UntypedView& gradients,
                         std::byte* scratch, Stream stream);

}  // namespace twiddle::spectral
