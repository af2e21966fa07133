// The launches of a term on a GPU: plain data from a pure function.
#pragma once

#include <variant>

#include "spectral/term/gpu/kernels.h"

namespace twiddle::spectral::term {

/// Those that have the same batch axes, which are those of their inputs.
struct Values {
  std::vector<int> members;
  Shape batch;  ///< With 1 along the grid's axes.
};

std::vector<Values> batches_of_values(const Problem& problem, const Request& request);

/// One launch of `along_axis`.
struct Pass {
  int axis;
  bool is_inverse;
  Index lines;
  Index inner;
  Index from_start;
  Index to_start;
};

/// Scratch has two halves, which take turns as "scratch_in" and "scratch_out".
struct Launch {
  std::variant<Stage, Pass> work;
  int to_half;
};

struct Schedule {
  std::vector<Launch> launches;
  Index half_reals = 0;
};

Schedule make_schedule(const Problem& problem, const Request& request);

fft::LineProblem line_problem(const Problem& problem, const Pass& pass);

}  // namespace twiddle::spectral::term
