// Between tokens and their rows, on a GPU. The launches take views that are all on one.
#pragma once

#include "gpu/kernel.h"
#include "twiddle/moe.h"

namespace twiddle::moe {

gpu::Kernel make_gather_kernel(Index element_bytes);
gpu::Kernel make_invert_kernel();
gpu::Kernel make_combine_kernel(Format row_format, Format prob_format, Format out_format);

/// Sums each token's rows with their weights, in order. A pick that is no row adds nothing.
void launch_combine(const Floats& rows, const UntypedView& picks, const Floats& probs,
                    const MutableFloats& out, Stream stream);

/// The arguments of these two have been checked, but for an `order` that is on the device.
void permute_on(Device device, const Floats& tokens, const Integers& ids, const MutableFloats& rows,
                const UntypedView& offsets, const UntypedView& order, Stream stream);
void unpermute_on(Device device, const Floats& rows, const Integers& order, const Floats& probs,
                  const MutableFloats& out, Stream stream);

}  // namespace twiddle::moe
