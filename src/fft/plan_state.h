#pragma once

#include <vector>

#include "fft/backend.h"
#include "placement/placement.h"

namespace twiddle::fft::detail {

/// A `Plan` with its element type as a value. Python, which learns the type late, uses it as it is.
class PlanState {
 public:
  PlanState(const Shape& shape, const std::vector<int>& axes, bool is_real, bool is_double,
            const DevicePreference& device);

  void require_input(Direction direction, const Layout& in) const;
  void run(Direction direction, const UntypedView& in, const UntypedView& out,
           const RunOptions& options) const;

  Problem problem;
  Shape spectrum_shape;
  Placement placement;
  std::unique_ptr<Backend> backend;
};

}  // namespace twiddle::fft::detail
