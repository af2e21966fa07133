// How a GPU lays out a bracket: plain data from a pure function.
#pragma once

#include "core/integer.h"
#include "fft/gpu/line_schedule.h"
#include "spectral/backend.h"

namespace twiddle::spectral {

/// How a group holds both derivatives of a few planes in shared memory.
struct ResidentPlanes {
  fft::LineSchedule rows;
  fft::LineSchedule columns;
  Index planes;
  Index pitch;  ///< Of a row, in points of one plane.
  /// Unless it is 0, a row's even points come first, and its odd ones from here on. A real field's
  /// columns read every other point.
  Index odd_start;
  Index half_way_reals;

  int group_threads() const {
    return std::max(rows.passes[0].group_threads(), columns.passes[0].group_threads());
  }
  Index tile_reals() const {
    return std::max(rows.passes[0].shared_reals(), columns.passes[0].shared_reals());
  }
};

struct GpuSchedule {
  /// Set if a plane fits shared memory. The next three are then not used.
  std::optional<ResidentPlanes> resident;

  fft::LineProblem rows;
  fft::LineProblem columns;
  /// Set if one group can take a column there and back. Otherwise g's gradients go through memory.
  std::optional<fft::GroupSchedule> fused_columns;

  /// A chunk is these planes of this many items of g.
  Index chunk_planes;
  Index chunk_items;
  /// With any that repeat the last, to fill a group.
  Index stored_planes(Index planes) const {
    return resident ? round_up(planes, resident->planes) : planes;
  }

  /// For one plane of one item: both derivatives after the pass along x, and after that along y.
  Index half_way_bytes;
  Index gradient_bytes;
};

/// The modes that dealiasing drops are one run in the middle of an axis, or at its end.
struct Kept {
  explicit Kept(const GridAxis& axis);

  Index low;  ///< Those before the run.
  Index dropped;
  Index count;
};

/// The complex columns of a plane in real space. Two columns of a real field share one.
inline Index complex_columns(const BracketGrid& grid) {
  return grid.x.real ? (grid.x.points + 1) / 2 : grid.x.points;
}

/// Those between the two passes, where a real field's are apart.
inline Index half_way_columns(const BracketGrid& grid) {
  return complex_columns(grid) * (grid.x.real ? 2 : 1);
}

/// Throws if a plane is too large for the device's bindings.
GpuSchedule make_gpu_schedule(const Problem& problem, const gpu::Limits& limits);

}  // namespace twiddle::spectral
