// The kernels that take any term, with a launch for each stage and for each axis.
//
// Between launches, values and spectra are dense in scratch, with the axes of the caller's arrays
// and without the dropped modes.
#pragma once

#include "fft/gpu/line_kernels.h"
#include "spectral/term/gpu/evaluator.h"

namespace twiddle::spectral::term {

inline constexpr int kGroupThreads = 256;

/// Where a value or a spectrum is in scratch.
struct Block {
  Index start;  ///< In reals.
  Shape shape;
};

/// A stage, over each element of `shape`. It binds "scratch_in" and "scratch_out" as scratch,
/// "peaks", and what an `Evaluator` declares. "step" is the threads of the launch.
struct Stage {
  enum class Role { loads, products, stores } role;
  Code code;
  Shape shape;
  std::vector<Block> from;
  std::vector<Block> to;
};

gpu::Kernel make_stage_kernel(const Problem& problem, const Request& request, const Stage& stage);

/// The transform along one axis of blocks of (outer, extent, "inner"), which are at "in_start" in
/// "scratch_in" and at "out_start" in "scratch_out".
fft::Use along_axis(const Axis& axis, bool is_inverse);

}  // namespace twiddle::spectral::term
