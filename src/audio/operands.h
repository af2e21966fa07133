#pragma once

#include "core/check.h"
#include "core/layout.h"
#include "placement/placement.h"

namespace twiddle::audio {

/// Refuses an input and an output that a plan on `device` cannot work between.
inline void require_operands(const UntypedView& in, const UntypedView& out, const Shape& out_shape,
                             Device device) {
  require_output_layout("the output", out.layout, out_shape);
  require_reachable("the input", in.device, device);
  require_reachable("the output", out.device, device);
  require(!may_overlap(in, out), "the output overlaps the input; expected its own memory");
}

}  // namespace twiddle::audio
