// What the SciPy-style functions do around a plan, for arrays on a GPU.
#pragma once

#include "twiddle/view.h"

namespace twiddle::fft {

/// Copies `from` into `to` on their GPU, cut or filled with zeros to that shape. Both are of real
/// or complex numbers, whose parts have `real_bytes`. They may be the very same view.
void fit_on_device(const UntypedView& from, const UntypedView& to, Index real_bytes,
                   bool conjugates, Stream stream);

/// As `numpy.roll`, with a shift for each axis.
void roll_on_device(const UntypedView& from, const UntypedView& to, std::span<const Index> shifts,
                    Stream stream);

}  // namespace twiddle::fft
