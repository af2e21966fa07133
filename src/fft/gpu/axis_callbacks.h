// The loads and stores of a plan's transforms, along one axis of a strided array.
#pragma once

#include "fft/backend.h"
#include "fft/gpu/line_kernels.h"
#include "gpu/walk.h"

namespace twiddle::fft {

/// From a line's number to its start in the input and in the output.
using AxisWalk = gpu::Walk<2, 2>;

/// The complex transform that carries one of `length` samples.
LineProblem lines_for(Kind kind, int type, Index length, bool is_double, bool is_side_by_side);

/// Where a transform's lines come from and go to, in the kernel that is being recorded.
struct AxisEnds {
  struct End {
    gpu::Floats memory;
    std::function<gpu::Int(gpu::Int line)> start_of;  ///< In elements, as the stride is.
    gpu::Int stride;
    gpu::Float sign = 1;  ///< Of a complex transform's imaginary parts.
  };

  End in;
  End out;
  gpu::Floats factors;
  gpu::Float scale;
  gpu::Bool moves_pairs;
};

std::unique_ptr<Callbacks> axis_callbacks(Kind kind, Index length, Direction direction,
                                          const AxisEnds& ends);

/// Arrays: in, out, factors and taps. A real inverse takes `make_untangling` as its factors, and a
/// cosine or sine transform takes the weights and the indices of its `ComplexTaps`.
///
/// Scalars: the `AxisWalk`; the strides along the axis; the scale; 1, or -1 for the inverse; and
/// whether a real signal's samples may move as aligned pairs.
///
/// Only for `Kind::real` does the direction change the kernel.
Use axis_use(Kind kind, Index length, Direction direction);

}  // namespace twiddle::fft
