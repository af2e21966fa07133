#include "spectral/gpu/schedule.h"

#include "core/check.h"
#include "fft/gpu/spacing.h"

namespace twiddle::spectral {
namespace {

/// What a chunk takes between passes, however small or large the cache is.
constexpr Index kLeastBytes = Index{4} << 20;
constexpr Index kMostBytes = Index{1} << 30;
/// A chunk has fewer planes if that makes room for this many items.
constexpr Index kWantedItems = 4;
/// In a longer column, two results would not fit a thread's registers.
constexpr Index kLongestFused = 1024;

std::optional<fft::GroupSchedule> try_to_fuse(const fft::LineProblem& columns,
                                              const gpu::Limits& limits) {
  const Index padded = fft::make_line_schedule(columns, limits).padded;
  if (padded > kLongestFused) return std::nullopt;
  fft::GroupSchedule group = fft::make_group_schedule(
      padded, limits, {.is_double = columns.is_double, .is_interleaved = true, .results = 2});
  if (group.is_split) return std::nullopt;
  // Long butterflies leave too few registers for a waiting result and the twiddles that all three
  // transforms share. Twice the threads halve both.
  if (group.most_points() > 12 && (columns.is_double || group.radices[0] == 13)) {
    group.team_threads *= 2;
    group.teams = std::max(group.teams / 2, 1);
    group.spacings =
        fft::choose_spacings(group, 2 * gpu::real_bytes(columns.is_double), limits.shared_bytes);
  }
  return group;
}

/// A team's even members and its odd ones then touch neighbouring runs of banks.
Index odd_start_for(const fft::LineSchedule& rows, Index columns) {
  const Index banks = fft::kBankRowBytes / rows.point_bytes();
  const Index run = std::min<Index>(rows.passes[0].team_threads, banks) / 2;
  return rows.is_side_by_side ? columns : columns + fft::gap_to_bank(columns, run, banks);
}

/// With as many planes as fill a sector, or else with fewer.
std::optional<ResidentPlanes> try_resident(const Problem& problem, const gpu::Limits& limits) {
  constexpr Index kLongest = 256;
  const BracketGrid grid = problem.grid();
  if (std::max(grid.x.points, grid.y.points) > kLongest) return std::nullopt;
  const Index real_bytes = gpu::real_bytes(problem.is_double);
  const Index rows = Kept(grid.y).count;
  for (Index planes = std::clamp<Index>(problem.planes(), 1, fft::kSectorBytes / (2 * real_bytes));
       planes > 0; planes /= 2) {
    ResidentPlanes resident{
        .rows = fft::make_line_schedule({grid.x.points, problem.is_double, problem.planes() > 1},
                                        limits),
        .columns = fft::make_line_schedule({grid.y.points, problem.is_double, true}, limits),
        .planes = planes,
        .pitch = 0,
        .odd_start = 0,
        .half_way_reals = 0};
    if (!resident.rows.fits_a_group() || !resident.columns.fits_a_group()) break;
    // A group that has a multiprocessor to itself should be large, if its registers allow.
    const bool is_light = !problem.is_double && largest_factor(grid.x.points * grid.y.points) <= 7;
    const int most =
        is_light && 12 * real_bytes * rows * grid.x.points * planes > limits.shared_bytes
            ? fft::most_group_threads(limits)
            : fft::kUsualThreads;
    for (int threads = most; threads >= (planes > 1 ? most : fft::kUsualThreads); threads /= 2) {
      resident.rows.passes = {fft::schedule_runs(resident.rows, rows * planes, threads, limits, 2)};
      resident.columns.passes = {
          fft::schedule_runs(resident.columns, complex_columns(grid) * planes, threads, limits, 2)};
      const Index columns = complex_columns(grid);
      if (grid.x.real) resident.odd_start = odd_start_for(resident.rows, columns);
      resident.pitch = fft::row_pitch(resident.rows, resident.odd_start + columns);
      resident.half_way_reals = 4 * rows * resident.pitch * planes;
      if ((resident.half_way_reals + resident.tile_reals()) * real_bytes + 16 <=
          limits.shared_bytes)
        return resident;
    }
  }
  return std::nullopt;
}

}  // namespace

Kept::Kept(const GridAxis& axis)
    : low(axis.dealias ? (axis.points + 2) / 3 : axis.modes),
      dropped(std::max<Index>(axis.modes - (axis.modes < axis.points ? low : 2 * low - 1), 0)),
      count(axis.modes - dropped) {}

GpuSchedule make_gpu_schedule(const Problem& problem, const gpu::Limits& limits) {
  const BracketGrid grid = problem.grid();
  const Index column_bytes = 2 * complex_columns(grid) * 2 * gpu::real_bytes(problem.is_double);
  const Index half_way_bytes = Kept(grid.y).count * (grid.y.real ? 2 : 1) * column_bytes;
  const Index gradient_bytes = grid.y.points * column_bytes;
  const Index plane_bytes = std::max(half_way_bytes, gradient_bytes);
  require(plane_bytes <= limits.binding_bytes,
          "a plane's gradients take {} bytes; expected at most {} on this GPU", plane_bytes,
          limits.binding_bytes);

  const std::optional<ResidentPlanes> resident = try_resident(problem, limits);
  const Index items = std::max<Index>(problem.items(), 1);
  const Index sector = fft::kSectorBytes / (2 * gpu::real_bytes(problem.is_double));
  const Index fitting = std::max<Index>(
      std::min(kMostBytes, limits.binding_bytes) / plane_bytes - (resident ? sector : 0), 1);
  // In planes of items. The field's gradients take as much as an item.
  const Index cached =
      std::min(std::max(limits.cache_bytes / 2, kLeastBytes) / plane_bytes, fitting);
  const Index usual =
      std::max<Index>(cached / (std::min(items, kWantedItems) + 1) / sector, 1) * sector;
  const Index planes = std::max<Index>(
      std::min({problem.options.z_chunk.value_or(usual), problem.planes(), fitting}), 1);

  const fft::LineProblem columns{grid.y.points, problem.is_double, /*is_side_by_side=*/true};
  return {.resident = resident,
          .rows = {grid.x.points, problem.is_double, /*is_side_by_side=*/problem.planes() >= 4},
          .columns = columns,
          .fused_columns = try_to_fuse(columns, limits),
          .chunk_planes = planes,
          .chunk_items = std::clamp<Index>(
              cached / (resident ? round_up(planes, resident->planes) : planes) - 1, 1, items),
          .half_way_bytes = half_way_bytes,
          .gradient_bytes = gradient_bytes};
}

}  // namespace twiddle::spectral
