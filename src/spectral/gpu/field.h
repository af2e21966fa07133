// The field solve on a GPU.
#pragma once

#include "gpu/runtime.h"
#include "spectral/grid.h"

namespace twiddle::spectral {

gpu::Kernel make_field_kernel(bool is_double);

/// `g` is (nl, nm, ny, nx, planes), and `phi` the last three of those.
void launch_field(const gpu::Program& program, const Grid& grid, const UntypedView& g,
                  const UntypedView& phi, Stream stream);

}  // namespace twiddle::spectral
