#pragma once

#include <optional>
#include <string>
#include <vector>

#include "twiddle/error.h"
#include "twiddle/shape.h"

/// These screen a layout before a run, from array sizes alone: they are not timings, and need no
/// MPI. A shape is (nl, nm, ny, nx, nz), with S elements in all and P = ny nx nz.
namespace twiddle::distributed {

/// Half-open.
struct Tile {
  Index y0;
  Index y1;
  Index x0;
  Index x1;
};

/// A plane cut into T tiles, y outermost.
struct Tiling {
  /// Each list is positive and sums to its axis.
  Tiling(const Shape& shape, std::vector<Index> y_chunks, std::vector<Index> x_chunks);

  Shape shape;
  std::vector<Index> y_chunks;
  std::vector<Index> x_chunks;
  std::vector<Index> y_offsets;
  std::vector<Index> x_offsets;
  std::vector<Tile> tiles;
};

struct Verdict {
  bool feasible() const { return blockers.empty(); }

  std::vector<std::string> blockers;
};

/// Rebuilding the whole state on every tile.
struct GatherModel : Tiling, Verdict {
  double max_ratio = 0;
  Index traffic = 0;      ///< (2S + P)(T - 1).
  double ratio = 0;       ///< traffic / S.
  double efficiency = 0;  ///< 1 / (1 + ratio).
};

GatherModel gather_model(const Shape& shape, const std::vector<Index>& y_chunks,
                         const std::vector<Index>& x_chunks, double max_ratio = 0.5);

/// Transposing between the transforms along x and along y.
struct PencilModel : Tiling, Verdict {
  double max_ratio = 0;
  double min_speedup = 0;
  Index payload = 0;      ///< 3S + 2P.
  Index traffic = 0;      ///< payload (1 - 1/T), rounded half to even.
  double work = 0;        ///< payload log2(ny nx).
  double ratio = 0;       ///< traffic / work.
  double efficiency = 0;  ///< 1 / (1 + ratio).
  double speedup = 0;     ///< T efficiency.
};

PencilModel pencil_model(const Shape& shape, const std::vector<Index>& y_chunks,
                         const std::vector<Index>& x_chunks, double max_ratio = 0.35,
                         double min_speedup = 1.5);

/// The size of one batched GPU transform, with z split among devices.
struct BatchModel : Verdict {
  Shape shape;
  Index devices = 0;
  Index max_batch = 0;
  std::optional<Index> z_chunk;
  Index local_z = 0;      ///< ceil(nz / devices).
  Index plane_batch = 0;  ///< nl nm max(ny, nx).
  Index batch = 0;        ///< plane_batch local_z.
  /// If the batch is too large: the largest power of two that fits, from 1 to local_z.
  std::optional<Index> suggested_chunk;
  Index chunk = 0;          ///< z_chunk, else the suggestion, else local_z; at most local_z.
  Index chunked_batch = 0;  ///< plane_batch chunk.
};

BatchModel batch_model(const Shape& shape, Index devices, Index max_batch = 65536,
                       std::optional<Index> z_chunk = std::nullopt);

enum class Split {
  automatic,
  z,       ///< Each rank has whole planes.
  pencil,  ///< Each rank has some rows of every plane.
};

/// "auto", "z" or "pencil".
std::string to_string(Split split);

/// The route that these models favour, for arrays of shape (..., rows, nx, nz). It is `z` unless
/// `pencil` is feasible and keeps more ranks busy.
Split choose_split(const Shape& array_shape, int ranks);

}  // namespace twiddle::distributed
