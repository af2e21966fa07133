// What NVIDIA's table of compute capabilities says of an architecture, such as 90 for sm_90.
#pragma once

#include "gpu/kernel.h"

namespace twiddle::gpu::cuda {

/// The counts of multiprocessors and of cached bytes are an H100's.
Limits usual_limits(int architecture);

/// What one multiprocessor holds at once.
struct Occupancy {
  Index groups;
  Index warps;
  Index most_warps;
};

Occupancy occupancy(const Kernel& kernel, int registers, Index static_shared_bytes,
                    int architecture);

}  // namespace twiddle::gpu::cuda
