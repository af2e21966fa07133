// What every kernel of the bracket knows of its planes, and the two scratch arrays.
//
// After the pass along x, each item has two parts: its derivatives along x and along y. They are
// [item][part][kept row][x][plane], and in real space [item][part][y][complex column][plane].
#pragma once

#include "fft/gpu/group_transform.h"
#include "gpu/walk.h"
#include "spectral/gpu/schedule.h"

namespace twiddle::spectral {

/// From an item's number to its start in one array.
using ItemWalk = gpu::Walk<3, 1>;

/// `Kept`, in a kernel.
struct KeptModes : Kept {
  using Kept::Kept;

  /// None if every mode is kept.
  std::optional<gpu::Bool> has(gpu::Int mode) const {
    if (dropped == 0) return std::nullopt;
    return either(mode < low, low + dropped - 1 < mode);
  }
  fft::Point zero_if_dropped(gpu::Int mode, const fft::Point& value) const {
    const std::optional<gpu::Bool> is_kept = has(mode);
    return is_kept ? fft::zero_unless(*is_kept, value) : value;
  }
  /// Between a mode and its place among the kept ones. A dropped mode gets some other's place.
  gpu::Int place_of(gpu::Int mode) const {
    return dropped == 0 ? mode : select(mode < low, mode, max(mode - dropped, 0));
  }
  gpu::Int mode_at(gpu::Int place) const { return select(place < low, place, place + dropped); }
};

struct Chunk {
  /// In global memory, for the kernels of lines.
  static Chunk declare(const BracketGrid& grid) {
    return {grid, gpu::output("half_way"), gpu::scalar("planes"), half_way_columns(grid)};
  }

  /// These two count reals.
  gpu::Int half_way_at(gpu::Int item, gpu::Int part, gpu::Int row, gpu::Int x,
                       gpu::Int plane) const {
    const gpu::Int slot = odd_start == 0 ? x : x / 2 + x % 2 * odd_start;
    return 2 * ((((2 * item + part) * rows.count + row) * pitch + slot) * planes + plane);
  }
  gpu::Int gradient_at(gpu::Int item, gpu::Int part, gpu::Int y, gpu::Int column,
                       gpu::Int plane) const {
    return 2 * ((((2 * item + part) * grid.y.points + y) * columns + column) * planes + plane);
  }

  BracketGrid grid;
  gpu::Floats half_way;
  gpu::Int planes;
  Index pitch;
  Index odd_start = 0;  ///< As in `ResidentPlanes`.
  KeptModes rows{grid.y};
  KeptModes x_modes{grid.x};
  Index columns = complex_columns(grid);
};

}  // namespace twiddle::spectral
