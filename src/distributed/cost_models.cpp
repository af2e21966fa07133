#include "twiddle/cost_models.h"

#include <bit>
#include <cmath>

#include "core/check.h"
#include "core/integer.h"
#include "core/range.h"

namespace twiddle::distributed {
namespace {

constexpr Index kMostTiles = Index{1} << 22;

void require_state(const Shape& shape) {
  if (shape.rank() != 5 || *std::ranges::min_element(shape) < 1 || shape[2] < 2 || shape[3] < 2) {
    reject("shape is {}; expected five positive extents (nl, nm, ny, nx, nz), with ny, nx >= 2",
           to_string(shape));
  }
  shape.elements();
}

void require_limit(std::string_view name, double value) {
  require(value >= 0, "{} is {}; expected at least 0", name, value);
}

void require_count(std::string_view name, Index count) {
  require(count >= 1, "{} is {}; expected at least 1", name, count);
}

std::vector<Index> offsets_of(std::string_view name, const std::vector<Index>& chunks,
                              Index extent) {
  require(!chunks.empty(), "{} is empty; expected at least one chunk", name);
  std::vector<Index> offsets;
  Index sum = 0;
  for (const Index chunk : chunks) {
    require(chunk > 0, "{} has {}; expected positive chunks", name, chunk);
    offsets.push_back(std::exchange(sum, checked_sum(sum, chunk)));
  }
  require(sum == extent, "{} sums to {}; expected the axis's {}", name, sum, extent);
  return offsets;
}

/// `states` S + `fields` P.
Index elements_in(const Shape& shape, Index states, Index fields) {
  return checked_sum(checked_product(states, shape.elements()),
                     checked_product(fields, shape[2] * shape[3] * shape[4]));
}

std::vector<std::string> tiling_blockers(const Tiling& tiling, double ratio, double max_ratio) {
  std::vector<std::string> blockers;
  if (tiling.tiles.size() < 2)
    blockers.emplace_back("there is one tile; splitting needs at least 2");
  if (ratio > max_ratio)
    blockers.push_back(fmt::format("ratio {:g} is above max_ratio {:g}", ratio, max_ratio));
  return blockers;
}

}  // namespace

Tiling::Tiling(const Shape& shape, std::vector<Index> y, std::vector<Index> x)
    : shape(shape), y_chunks(std::move(y)), x_chunks(std::move(x)) {
  require_state(shape);
  y_offsets = offsets_of("y_chunks", y_chunks, shape[2]);
  x_offsets = offsets_of("x_chunks", x_chunks, shape[3]);
  require_in_range("the number of tiles", std::ssize(y_chunks) * std::ssize(x_chunks), 1,
                   kMostTiles);
  for (std::size_t i = 0; i < y_chunks.size(); ++i) {
    for (std::size_t j = 0; j < x_chunks.size(); ++j)
      tiles.push_back(
          {y_offsets[i], y_offsets[i] + y_chunks[i], x_offsets[j], x_offsets[j] + x_chunks[j]});
  }
}

GatherModel gather_model(const Shape& shape, const std::vector<Index>& y_chunks,
                         const std::vector<Index>& x_chunks, double max_ratio) {
  require_limit("max_ratio", max_ratio);
  GatherModel model{Tiling(shape, y_chunks, x_chunks), {}, max_ratio};
  model.traffic = checked_product(elements_in(shape, 2, 1), std::ssize(model.tiles) - 1);
  model.ratio = static_cast<double>(model.traffic) / static_cast<double>(shape.elements());
  model.efficiency = 1 / (1 + model.ratio);
  model.blockers = tiling_blockers(model, model.ratio, max_ratio);
  return model;
}

PencilModel pencil_model(const Shape& shape, const std::vector<Index>& y_chunks,
                         const std::vector<Index>& x_chunks, double max_ratio, double min_speedup) {
  require_limit("max_ratio", max_ratio);
  require_limit("min_speedup", min_speedup);
  PencilModel model{Tiling(shape, y_chunks, x_chunks), {}, max_ratio, min_speedup};
  const Index tiles = std::ssize(model.tiles);
  model.payload = elements_in(shape, 3, 2);
  const Index ceiling = model.payload - model.payload / tiles;
  const Index twice_excess = 2 * (model.payload % tiles);  // In units of 1/T.
  model.traffic = ceiling - (twice_excess > tiles ? 1 : twice_excess == tiles ? ceiling % 2 : 0);
  model.work =
      static_cast<double>(model.payload) * std::log2(static_cast<double>(shape[2] * shape[3]));
  model.ratio = static_cast<double>(model.traffic) / model.work;
  model.efficiency = 1 / (1 + model.ratio);
  model.speedup = static_cast<double>(tiles) * model.efficiency;
  model.blockers = tiling_blockers(model, model.ratio, max_ratio);
  if (model.speedup < min_speedup)
    model.blockers.push_back(
        fmt::format("speedup {:g} is below min_speedup {:g}", model.speedup, min_speedup));
  return model;
}

BatchModel batch_model(const Shape& shape, Index devices, Index max_batch,
                       std::optional<Index> z_chunk) {
  require_state(shape);
  require_count("devices", devices);
  require_count("max_batch", max_batch);
  require_count("z_chunk", z_chunk.value_or(1));
  BatchModel model;
  model.shape = shape;
  model.devices = devices;
  model.max_batch = max_batch;
  model.z_chunk = z_chunk;
  model.local_z = ceil_div(shape[4], devices);
  model.plane_batch = shape[0] * shape[1] * std::max(shape[2], shape[3]);
  model.batch = model.plane_batch * model.local_z;
  if (model.batch > max_batch) {
    const auto fitting =
        static_cast<Index>(std::bit_floor<std::uint64_t>(max_batch / model.plane_batch));
    model.suggested_chunk = std::clamp<Index>(fitting, 1, model.local_z);
  }
  model.chunk =
      std::min(z_chunk.value_or(model.suggested_chunk.value_or(model.local_z)), model.local_z);
  model.chunked_batch = model.plane_batch * model.chunk;

  if (shape[4] % devices != 0)
    model.blockers.push_back(
        fmt::format("nz {} is not divisible by {} devices", shape[4], devices));
  if (model.plane_batch > max_batch)
    model.blockers.push_back(
        fmt::format("one plane's batch {} is above max_batch {}", model.plane_batch, max_batch));
  if (model.chunked_batch > max_batch)
    model.blockers.push_back(
        fmt::format("chunked_batch {} is above max_batch {}", model.chunked_batch, max_batch));
  return model;
}

std::string to_string(Split split) {
  return split == Split::z ? "z" : split == Split::pencil ? "pencil" : "auto";
}

Split choose_split(const Shape& array_shape, int ranks) {
  const int rank = array_shape.rank();
  if (rank < 3) reject("shape is {}; expected (..., ny, nx, nz)", to_string(array_shape));
  require_count("ranks", ranks);
  if (array_shape.elements() == 0) return Split::z;
  const Shape shape{array_shape.leading(rank - 3).elements(), 1, array_shape[rank - 3],
                    array_shape[rank - 2], array_shape[rank - 1]};
  std::vector<Index> rows;
  for (Index i = 0; i < std::min<Index>(ranks, shape[2]); ++i)
    rows.push_back(share_of(shape[2], ranks, i).size());
  const PencilModel pencil = pencil_model(shape, rows, {shape[3]});
  // The busiest rank sets the pace.
  const double by_rows =
      pencil.efficiency * static_cast<double>(shape[2]) / static_cast<double>(rows[0]);
  const double by_planes =
      static_cast<double>(shape[4]) / static_cast<double>(batch_model(shape, ranks).local_z);
  return pencil.feasible() && by_rows > by_planes ? Split::pencil : Split::z;
}

}  // namespace twiddle::distributed
