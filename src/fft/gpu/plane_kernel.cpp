#include "fft/gpu/plane_kernel.h"

#include <fmt/format.h>

#include "core/integer.h"
#include "fft/gpu/whole_lines.h"

namespace twiddle::fft {
namespace {

using gpu::Int;

class PlaneKernel {
 public:
  PlaneKernel(const PlaneSchedule& schedule, Direction direction)
      : schedule_(schedule), direction_(direction) {}

  /// Rows go first, but for a real inverse.
  void record() const {
    const bool rows_are_first = schedule_.kind == Kind::complex || direction_ == Direction::forward;
    transform(rows_are_first, true);
    transform(!rows_are_first, false);
  }

 private:
  void transform(bool is_along_x, bool is_first) const {
    const LineSchedule& lines = is_along_x ? schedule_.rows : schedule_.columns;
    const LineTables& tables = is_along_x ? x_tables_ : y_tables_;
    const Kind kind = is_along_x ? schedule_.kind : Kind::complex;
    const Index length = is_along_x ? schedule_.nx : schedule_.ny;
    const Index per_plane = is_along_x ? schedule_.ny : schedule_.modes;
    // A complex inverse conjugates as it enters and as it leaves, and a real one around its
    // columns.
    const gpu::Float inner_sign =
        schedule_.kind == Kind::real && direction_ == Direction::inverse ? -1 : 1;
    const AxisEnds::End inner{planes_,
                              [&](Int line) {
                                return is_along_x ? line * pitch_
                                                  : line / per_plane * (schedule_.ny * pitch_) +
                                                        line % per_plane;
                              },
                              is_along_x ? 1 : pitch_, inner_sign};
    const int operand = is_first ? 0 : 1;
    const auto& [along, across] = is_along_x ? std::tie(x_strides_[operand], y_strides_[operand])
                                             : std::tie(y_strides_[operand], x_strides_[operand]);
    const auto outer_from = [&, along = along, across = across](Int first) {
      return AxisEnds::End{
          is_first ? source_ : result_,
          [=, this](Int line) {
            return walk_.offset(operand, schedule_.planes == 1 ? first : first + line / per_plane) +
                   line % per_plane * across;
          },
          along, sign_};
    };
    const auto callbacks_from = [&](Int first) {
      const AxisEnds::End outer = outer_from(first);
      return axis_callbacks(kind, length, direction_,
                            {is_first ? outer : inner, is_first ? inner : outer, tables.untangling,
                             is_first ? gpu::Float(1) : scale_, moves_pairs_});
    };
    Use use = axis_use(kind, length, direction_);
    (is_first ? use.stores : use.loads).is_shared = true;

    run(lines, use, *callbacks_from(first_), tables, per_plane);
    // A group that has a multiprocessor to itself would leave memory idle while it works.
    if (!is_first || schedule_.group_threads() <= kUsualThreads || schedule_.planes > 1) return;
    when(first_ + planes_ahead_ < count_, [&] {
      prefetch_lines(lines, *callbacks_from(first_ + planes_ahead_), per_plane, 0, per_plane);
    });
  }

  void run(const LineSchedule& lines, const Use& use, const Callbacks& callbacks,
           const LineTables& tables, Index per_plane) const {
    const Int end =
        (schedule_.planes == 1 ? Int(1) : min(count_ - first_, schedule_.planes)) * per_plane;
    for_each_run(end, schedule_.planes * per_plane, lines.passes[0].teams, [&](Int first) {
      transform_whole_lines(lines, use, callbacks, tables, tile_, first, end);
    });
  }

  const PlaneSchedule& schedule_;
  Direction direction_;
  /// Bins that are untangled are stored by the whole group in order, and not by their teams.
  Index pitch_ = schedule_.rows.is_paired && direction_ == Direction::forward ? schedule_.modes
                                                                              : schedule_.pitch;

  gpu::Floats source_ = gpu::input("source");
  gpu::Floats result_ = gpu::output("result");
  LineTables x_tables_{schedule_.rows, "_x"};
  LineTables y_tables_{schedule_.columns, "_y"};
  gpu::Floats planes_ = gpu::shared("planes", schedule_.plane_reals());
  gpu::Floats tile_ = gpu::shared("tile", schedule_.tile_reals());
  AxisWalk walk_;
  std::array<Int, 2> x_strides_ = {gpu::scalar("source_stride_x"), gpu::scalar("result_stride_x")};
  std::array<Int, 2> y_strides_ = {gpu::scalar("source_stride_y"), gpu::scalar("result_stride_y")};
  gpu::Float scale_ = gpu::real_scalar("scale");
  gpu::Float sign_ = gpu::real_scalar("exponent_sign");
  gpu::Bool moves_pairs_ = gpu::flag("moves_pairs");
  Int count_ = gpu::scalar("count");
  Int planes_ahead_ = gpu::scalar("planes_ahead");
  Int first_ = gpu::group_index() * schedule_.planes;
};

}  // namespace

std::optional<PlaneSchedule> make_plane_schedule(Kind kind, Index ny, Index nx, bool is_double,
                                                 const gpu::Limits& limits) {
  const Index modes = kind == Kind::real ? nx / 2 + 1 : nx;
  const Index real_bytes = gpu::real_bytes(is_double);
  const Index plane_bytes = 2 * real_bytes * ny * modes;
  constexpr Index kLongest = 256;
  if ((kind != Kind::complex && kind != Kind::real) || std::max(ny, nx) > kLongest ||
      plane_bytes > limits.shared_bytes)
    return std::nullopt;
  PlaneSchedule schedule{kind,
                         ny,
                         nx,
                         modes,
                         make_line_schedule(lines_for(kind, 0, nx, is_double, false), limits),
                         make_line_schedule({ny, is_double, true}, limits)};
  if (!schedule.rows.fits_a_group() || !schedule.columns.fits_a_group()) return std::nullopt;
  GroupSchedule& rows = schedule.rows.passes[0];
  GroupSchedule& columns = schedule.columns.passes[0];

  schedule.pitch = row_pitch(schedule.rows, modes);
  // A group that has a multiprocessor to itself should be large, if its registers allow.
  const bool is_alone = 3 * plane_bytes > limits.shared_bytes && !is_double &&
                        kind == Kind::complex && largest_factor(ny * nx) <= 13;
  for (int threads = is_alone ? most_group_threads(limits) : kUsualThreads;
       threads >= kUsualThreads / 2; threads /= 2) {
    schedule.planes = std::max<Index>(
        threads / std::max(rows.team_threads * ny, columns.team_threads * modes), 1);
    rows = schedule_runs(schedule.rows, schedule.planes * ny, threads, limits);
    columns = schedule_runs(schedule.columns, schedule.planes * modes, threads, limits);
    if (rows.teams == 0 || columns.teams == 0) break;
    if ((schedule.plane_reals() + schedule.tile_reals()) * real_bytes + 16 <= limits.shared_bytes)
      return schedule;
  }
  return std::nullopt;
}

gpu::Kernel make_plane_kernel(const PlaneSchedule& schedule, Direction direction) {
  const char* const name = schedule.kind == Kind::complex    ? "fft"
                           : direction == Direction::forward ? "rfft"
                                                             : "irfft";
  gpu::Kernel kernel = gpu::record(
      fmt::format("{}_{}x{}", name, schedule.ny, schedule.nx), schedule.group_threads(),
      [&] { PlaneKernel(schedule, direction).record(); }, schedule.rows.is_double);
  kernel.most_registers = schedule.rows.is_double ? 255 : 128;
  return kernel;
}

}  // namespace twiddle::fft
