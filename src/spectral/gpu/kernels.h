// The bracket's kernels on a GPU. A pass's lines are numbered with the plane innermost.
#pragma once

#include "fft/gpu/line_kernels.h"
#include "gpu/runtime.h"
#include "spectral/backend.h"
#include "spectral/gpu/chunk.h"
#include "spectral/grid.h"

namespace twiddle::spectral {

/// The first pass: the inverse FFT along x of each row that dealiasing keeps, for each derivative.
fft::Use rows_back(const BracketGrid& grid);

/// The last: the FFT along x of each of those rows, into the output. It also clears the others.
fft::Use rows_forward(const BracketGrid& grid);

/// The inverse FFT along y of each column, into real space.
fft::Use columns_back(const BracketGrid& grid);

/// The FFT along y of each column's product, into part 0.
fft::Use columns_forward(const BracketGrid& grid);

/// The last two in one kernel, which has no use for g's gradients.
gpu::Kernel make_fused_columns_kernel(const BracketGrid& grid, const fft::GroupSchedule& schedule,
                                      bool is_double);

/// In place of all those, for planes that fit shared memory: one kernel for a field's gradients,
/// and one from g to the bracket.
std::array<gpu::Kernel, 2> make_plane_kernels(const BracketGrid& grid,
                                              const ResidentPlanes& schedule);

gpu::Kernel make_field_kernel(bool is_double);

/// `g` is (nl, nm, ny, nx, planes), and `phi` the last three of those.
void launch_field(const gpu::Program& program, const BracketGrid& grid, const UntypedView& g,
                  const UntypedView& phi, Stream stream);

inline constexpr Index kLargestGroups = 256;
inline constexpr Index kLargestScratchBytes = 2 * kLargestGroups * sizeof(double);

gpu::Kernel make_largest_kernel(bool is_real, bool is_double);

/// `gradients` is [fields][2][points]. It waits for the device.
MaxGradient find_largest(const gpu::Program& program, const UntypedView& gradients,
                         std::byte* scratch, Stream stream);

}  // namespace twiddle::spectral
