// Two-dimensional transforms whose planes stay in shared memory between their axes.
#pragma once

#include "fft/gpu/axis_callbacks.h"

namespace twiddle::fft {

struct PlaneSchedule {
  Kind kind;  ///< Complex or real.
  Index ny;
  Index nx;
  Index modes;  ///< Along x, in the spectrum.
  LineSchedule rows;
  LineSchedule columns;
  Index planes = 1;  ///< In one group.
  Index pitch = 0;   ///< The most from one row to the next, in points.

  int group_threads() const {
    return std::max(rows.passes[0].group_threads(), columns.passes[0].group_threads());
  }
  Index tile_reals() const {
    return std::max(rows.passes[0].shared_reals(), columns.passes[0].shared_reals());
  }
  Index plane_reals() const { return 2 * planes * ny * pitch; }
};

/// None if a plane does not fit.
std::optional<PlaneSchedule> make_plane_schedule(Kind kind, Index ny, Index nx, bool is_double,
                                                 const gpu::Limits& limits);

/// It takes what `axis_use` does, for planes in place of lines. Each stride and each table of lines
/// comes twice, ending in "_y" and in "_x".
gpu::Kernel make_plane_kernel(const PlaneSchedule& schedule, Direction direction);

}  // namespace twiddle::fft
