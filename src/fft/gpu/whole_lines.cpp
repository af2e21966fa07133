#include "fft/gpu/whole_lines.h"

namespace twiddle::fft {
namespace {

using gpu::Int;

/// A team that touches a run of neighbours at a time wastes
/// little of its sectors if the run is long, or if it is whole sectors.
bool fills_sectors(const LineSchedule& line, int radix, Use::Access access) {
  const GroupSchedule& group = line.passes[0];
  const Index bytes = access.reals * gpu::real_bytes(line.is_double);
  const Index run_bytes = group.team_threads * bytes;
  return access.is_shared || group.is_interleaved || group.is_split || run_bytes >= 256 ||
         (access.starts_on_sectors && !line.has_chirp() && run_bytes % kSectorBytes == 0 &&
          group.length / radix * bytes % kSectorBytes == 0);
}

/// Shares `per_team` items of each team among the whole group, in the order of their memory.
void across_group(Index teams, bool teams_are_closest, Index per_team,
                  FunctionRef<void(Int team, Int item)> body) {
  for_each_round(gpu::thread_index(), gpu::group_threads(), teams * per_team,
                 [&](Int item, std::optional<gpu::Bool> is_real) {
                   guarded(is_real, [&] {
                     teams_are_closest ? body(item % teams, item / teams)
                                       : body(item / per_team, item % per_team);
                   });
                 });
}

}  // namespace

void stage(const GroupTransform& transform, Index count, GroupTransform::Load load) {
  across_group(transform.schedule().teams, false, count,
               [&](Int team, Int j) { transform.put(team, j, load(team, j)); });
  gpu::barrier();
}

void transform_whole_lines(const LineSchedule& schedule, const Use& use, const Callbacks& callbacks,
                           const LineTables& tables, const gpu::Floats& tile, Int first, Int end) {
  const GroupSchedule& group = schedule.passes[0];
  const GroupTransform transform(group, tables.twiddles, tile);
  const auto load = [&](Int team, Int j) { return callbacks.load(min(first + team, end - 1), j); };
  const auto get = [&](Int team, Int j) { return transform.get(team, j); };

  // Where teams would scatter over memory, the group moves its lines as one, through shared memory.
  const bool stages_input = !fills_sectors(schedule, group.radices.front(), use.loads);
  if (stages_input) stage(transform, schedule.length, load);
  const Bins bins =
      tables.chirp.transform(transform, stages_input ? GroupTransform::Load(get) : load);
  if (!use.untangles && fills_sectors(schedule, group.radices.back(), use.stores)) {
    const Int line = first + transform.team();
    return when(line < end, [&] {
      bins.store([&](Int k, const Point& bin) { callbacks.store(line, k, bin); });
    });
  }
  bins.store([&](Int k, const Point& bin) { transform.put(transform.team(), k, bin); });
  gpu::barrier();
  const Index count = schedule.length + (use.untangles ? 1 : 0);
  across_group(group.teams, group.is_interleaved, count, [&](Int team, Int k) {
    const Point bin =
        use.untangles ? tables.real_bin(k, [&](Int j) { return get(team, j); }) : get(team, k);
    when(first + team < end, [&] { callbacks.store(first + team, k, bin); });
  });
}

void prefetch_lines(const LineSchedule& schedule, const Callbacks& callbacks, Index count,
                    Int first, Int end) {
  const bool is_across = schedule.is_side_by_side;
  const Index sector = kSectorBytes / schedule.point_bytes();
  const Index line_step = is_across ? sector : 1;
  const Index point_step = is_across ? 1 : sector;
  when(first < end, [&] {
    across_group(ceil_div(count, line_step), is_across, ceil_div(schedule.length, point_step),
                 [&](Int line, Int j) {
                   gpu::prefetch([&] {
                     callbacks.load(min(first + line * line_step, end - 1), j * point_step);
                   });
                 });
  });
}

}  // namespace twiddle::fft
