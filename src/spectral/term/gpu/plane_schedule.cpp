#include "spectral/term/gpu/plane_schedule.h"

#include <bit>

#include "core/check.h"
#include "core/integer.h"
#include "gpu/box.h"

namespace twiddle::spectral::term {
namespace {

/// With more arrays than this, a kernel could lack bindings for its tables.
constexpr Index kMostArrays = 16;
/// Several strips of this size fit a multiprocessor.
constexpr Index kStripBytes = 32 << 10;
/// Shared memory for the search for a largest value, and for alignment.
constexpr Index kReducedBytes = 2048 + 32;
constexpr Index kLeastChunkBytes = Index{4} << 20;

class PlaneScheduler {
 public:
  PlaneScheduler(const Problem& problem, const Request& request, const gpu::Limits& limits)
      : problem_(problem), request_(request), limits_(limits), batch_(request.shape) {
    for (const Axis& axis : problem.axes) batch_[batch_.rank() + axis.position] = 1;
  }

  /// Items that are neighbours in memory go together, to fill sectors. Fewer do if that lets their
  /// slots stay in shared memory.
  std::optional<PlaneSchedule> run() const {
    const int inner = std::max(problem_.axes[0].position, problem_.axes[1].position);
    Index neighbours = 1;
    for (int position = inner + 1; position < 0; ++position)
      neighbours *= extent_at(batch_, position);
    const auto most = static_cast<Index>(
        std::bit_floor(static_cast<std::uint64_t>(std::min(neighbours, sector_))));
    for (const bool is_resident : {true, false}) {
      for (Index items = most; items > 0; items /= 2) {
        if (std::optional<PlaneSchedule> schedule = attempt(is_resident, items)) return schedule;
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<PlaneSchedule> attempt(bool is_resident, Index items) const {
    std::vector<Values> all = batches_of_values(problem_, request_);
    std::ranges::partition(all, [&](const Values& values) { return values.batch != batch_; });
    if (all.empty() || all.back().batch != batch_) all.push_back({{}, batch_});

    PlaneSchedule schedule{{}, spectra_};
    for (const Values& values : all) {
      const bool is_last = &values == &all.back();
      const Index slots =
          std::max<Index>({std::ssize(values.members), is_last ? spectra_ : 0, Index{1}});
      const Index paired = problem_.is_real() ? 2 : 1;
      const Index points = problem_.axes[1].points;
      const Index columns = problem_.is_real() ? points / 2 + 1 : points;
      const SlotLayout stored{slots,  round_up(problem_.axes[0].points, paired), columns,
                              paired, round_up(paired * columns, sector_),       items};
      PlaneTask task{
          values, {}, stored, schedule.scratch_reals, round_up(values.batch.elements(), items)};
      for (const Sweep sweep :
           {Sweep::whole, Sweep::columns_back, Sweep::rows, Sweep::columns_forward}) {
        if ((sweep == Sweep::whole) != is_resident ||
            (sweep == Sweep::columns_forward && (!is_last || spectra_ == 0)) ||
            (sweep == Sweep::columns_back && values.members.empty()))
          continue;
        const std::optional<SweepSchedule> fitted = fit(sweep, stored, std::ssize(values.members));
        if (!fitted) return std::nullopt;
        task.sweeps.push_back(*fitted);
      }
      if (is_last) {
        const Index cached =
            std::max(limits_.cache_bytes / 2, kLeastChunkBytes) / real_bytes_ / stored.reals();
        task.chunk_items = std::min(
            task.chunk_items,
            is_resident ? gpu::kMostItems
                        : std::max<Index>(std::min(cached, limits_.binding_bytes / 2 / real_bytes_ /
                                                               stored.reals()),
                                          1) *
                              items);
      }
      if (!is_last || !is_resident)
        schedule.scratch_reals += checked_product(task.chunk_items / items, stored.reals());
      schedule.tasks.push_back(std::move(task));
    }
    const PlaneTask& last = schedule.tasks.back();
    const Index strips = std::ranges::find(last.sweeps, is_resident ? Sweep::whole : Sweep::rows,
                                           &SweepSchedule::sweep)
                             ->strips;
    schedule.peaks_start = schedule.scratch_reals;
    schedule.scratch_reals +=
        ceil_div(batch_.elements(), items) * strips * std::ssize(request_.largest);
    if (schedule.scratch_reals > limits_.binding_bytes / real_bytes_) return std::nullopt;
    return schedule;
  }

  std::optional<SweepSchedule> fit(Sweep sweep, const SlotLayout& stored, Index values) const {
    const bool has_columns = sweep != Sweep::rows;
    const bool has_rows = sweep == Sweep::whole || sweep == Sweep::rows;
    const Index kept = problem_.axes[1].kept();
    const std::array lines = {
        fft::make_line_schedule({problem_.axes[0].points, problem_.is_double, true}, limits_),
        fft::make_line_schedule({problem_.axes[1].points, problem_.is_double, stored.items > 1},
                                limits_)};
    if (!std::ranges::all_of(lines, [](const auto& line) {
          return line.fits_a_group() && !line.has_chirp() && !line.passes[0].is_split;
        }))
      return std::nullopt;

    SweepSchedule schedule{sweep, stored, 1, 0, {}};
    SlotLayout& tile = schedule.tile;
    if (sweep == Sweep::columns_back) tile.slots = values;
    if (sweep == Sweep::columns_forward) tile.slots = spectra_;
    const auto lines_in_strip = [&](Index length) {
      return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(
          kStripBytes / (2 * real_bytes_ * tile.slots * length * tile.items))));
    };
    if (!has_rows) {
      tile.columns = std::min(std::max(lines_in_strip(tile.rows), sector_ / tile.items), kept);
      tile.paired = 1;
      schedule.strips = ceil_div(kept, tile.columns);
    } else if (!has_columns) {
      tile.rows = std::clamp(lines_in_strip(tile.columns), tile.paired, stored.rows);
      schedule.strips = ceil_div(stored.rows, tile.rows);
    }
    tile.pitch = has_rows ? fft::row_pitch(lines[1], tile.paired * tile.columns) : tile.columns;

    const bool is_alone =
        3 * tile.reals() * real_bytes_ > limits_.shared_bytes && !problem_.is_double;
    for (schedule.threads = is_alone ? fft::most_group_threads(limits_) : fft::kUsualThreads;
         schedule.threads >= fft::kUsualThreads; schedule.threads /= 2) {
      const Index together = tile.slots * tile.items;
      if (has_columns)
        schedule.groups[0] = fft::schedule_runs(lines[0], together * std::min(tile.columns, kept),
                                                schedule.threads, limits_);
      if (has_rows)
        schedule.groups[1] = fft::schedule_runs(lines[1], together * tile.rows / tile.paired,
                                                schedule.threads, limits_);
      if ((has_columns && schedule.groups[0].teams == 0) ||
          (has_rows && schedule.groups[1].teams == 0))
        break;
      if ((tile.reals() + schedule.exchange_reals()) * real_bytes_ + kReducedBytes <=
          limits_.shared_bytes)
        return schedule;
    }
    return std::nullopt;
  }

  const Problem& problem_;
  const Request& request_;
  const gpu::Limits& limits_;
  Shape batch_;
  Index spectra_ = request_.results.empty() ? 0 : std::ssize(problem_.stages.products);
  Index real_bytes_ = gpu::real_bytes(problem_.is_double);
  Index sector_ = fft::kSectorBytes / (2 * real_bytes_);
};

}  // namespace

std::optional<PlaneSchedule> make_plane_schedule(const Problem& problem, const Request& request,
                                                 const gpu::Limits& limits) {
  const bool ends_in_modes = request.results.empty() ||
                             (!problem.formula.ends_in_space && !problem.stages.products.empty());
  const bool is_small = std::ssize(request.inputs) + std::ssize(request.results) <= kMostArrays &&
                        std::ranges::all_of(problem.axes, [](const Axis& axis) {
                          return axis.points <= fft::kLongestInGroup;
                        });
  if (problem.rank() != 2 || !ends_in_modes || !is_small) return std::nullopt;
  return PlaneScheduler(problem, request, limits).run();
}

}  // namespace twiddle::spectral::term
