#include "spectral/cpu/schedule.h"

#include <fmt/format.h>

#include "core/integer.h"

namespace twiddle::spectral {
namespace {

constexpr Index kMegabyte = Index{1} << 20;
/// Lanes along z are twice as quick as gathering single planes, but hold many planes at once. Past
/// this size, a stack's two half-transformed fields must also be a small part of the state.
constexpr Index kSmallStackBytes = 3 * kMegabyte;
constexpr Index kChunkBytes = 6 * kMegabyte;

}  // namespace

Schedule make_schedule(const Problem& problem, Index lanes, int ranks) {
  const BracketGrid grid = problem.grid();
  const Index slot_bytes = 2 * lanes * (problem.is_double ? 8 : 4);
  const auto stack_bytes = [&](Index columns) {
    return 2 * grid.y.modes * ceil_div(columns, ranks) * slot_bytes;
  };
  const Index nz = std::max<Index>(problem.planes(), 1);
  const Index allowed = std::min(nz, problem.options.z_chunk.value_or(nz));
  const Index fitted = allowed < nz && allowed > lanes ? allowed / lanes * lanes : allowed;

  Schedule schedule{};
  schedule.lanes = lanes;
  const bool is_affordable =
      stack_bytes(grid.x.points) <= kSmallStackBytes || problem.items() * nz >= 8 * lanes;
  schedule.has_lanes_along_z = 4 * fitted >= 3 * round_up(fitted, lanes) && is_affordable;
  schedule.columns = schedule.has_lanes_along_z ? grid.x.points : ceil_div(grid.x.points, lanes);
  schedule.own_columns = ceil_div(schedule.columns, ranks);
  schedule.gradient_slots = 2 * ceil_div(schedule.own_columns, grid.y.real ? 2 : 1) * grid.y.points;

  const Index stacks = std::max<Index>(kChunkBytes / (schedule.gradient_slots * slot_bytes), 1);
  schedule.chunk_planes = std::min(fitted, stacks * schedule.stack_planes());
  const Index fields = std::min(stacks / ceil_div(schedule.chunk_planes, schedule.stack_planes()),
                                problem.options.z_chunk.value_or(stacks * nz) / fitted);
  schedule.chunk_fields = std::max<Index>(std::min(fields, problem.items()), 1);

  const Index bytes = stack_bytes(schedule.columns);
  schedule.stacks_per_round = ranks == 1 ? 1 : std::max<Index>(round_bytes(ranks) / bytes, 1);
  schedule.has_private_stacks = ranks == 1 && bytes <= kSmallStackBytes;
  return schedule;
}

std::string to_string(const Schedule& schedule) {
  return fmt::format("{} lanes along {}; {} z planes at a time", schedule.lanes,
                     schedule.has_lanes_along_z ? "z" : "y, then x", schedule.chunk_planes);
}

}  // namespace twiddle::spectral
