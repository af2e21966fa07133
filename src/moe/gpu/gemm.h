#pragma once

#include "twiddle/moe.h"

namespace twiddle::moe {

/// `grouped_gemm` on a GPU, or without offsets `matmul`. The arguments have been checked, but for
/// offsets that are on the device.
void multiply_on(Device device, const Floats& tokens, const Weights& weights,
                 const std::optional<Integers>& offsets, const MutableFloats& out,
                 const GemmOptions& gemm, Stream stream);

}  // namespace twiddle::moe
