#include "fft/gpu/line_kernels.h"

#include <fmt/format.h>

#include "core/integer.h"
#include "fft/gpu/whole_lines.h"

namespace twiddle::fft {
namespace {

using gpu::Int;
using Load = GroupTransform::Load;

bool is_large(const GroupSchedule& group) { return group.group_threads() > kUsualThreads; }

/// Whether two large groups fit a multiprocessor's registers.
bool pairs_up(const GroupSchedule& group, bool is_double) {
  return is_large(group) && !is_double && group.most_points() <= 16;
}

class LineKernel {
 public:
  LineKernel(const LineSchedule& schedule, const Use& use) : schedule_(schedule), use_(use) {}

  void record_whole() const {
    const GroupSchedule& group = schedule_.passes[0];
    const Int first = gpu::group_index() * group.teams;
    // A group that has a multiprocessor to itself would leave memory idle while it works.
    if (is_large(group) && !pairs_up(group, schedule_.is_double))
      prefetch_lines(schedule_, *callbacks_, group.teams, first + lines_ahead_, lines_);
    transform_whole_lines(schedule_, use_, *callbacks_, tables_,
                          gpu::shared("tile", group.shared_reals()), first, lines_);
  }

  /// A line is a matrix with an axis for each pass, which each team transforms one piece of. All
  /// but the last work in place, and leave twiddled points. The last puts the bins in order.
  void record_pass(std::size_t pass, bool is_second_transform) const {
    const GroupSchedule& group = schedule_.passes[pass];
    const GroupTransform transform(group, tables_.twiddles,
                                   gpu::shared("tile", group.shared_reals()));
    const bool is_last = pass + 1 == schedule_.passes.size();
    Index outer = 1;
    for (std::size_t before = 0; before < pass; ++before) outer *= schedule_.passes[before].length;
    const Index pieces = schedule_.padded / group.length;
    const Index inner = pieces / outer;

    const auto task_of = [&](Int team) { return gpu::group_index() * group.teams + team; };
    const auto place_of = [&](Int team) {
      return locate(min(task_of(team), lines_ * pieces - 1), pieces);
    };
    const auto position = [&](Int piece, Int j) {
      return ((is_last ? digits_reversed(piece) : piece / inner) * group.length + j) * inner +
             piece % inner;
    };
    const auto load = [&](Int team, Int j) {
      const auto [line, piece] = place_of(team);
      const Int at = position(piece, j);
      if (pass > 0) return load_point(work_, in_scratch(line, at));
      return is_second_transform ? load_point(ordered_, in_scratch(line, at))
                                 : load_first(line, at);
    };
    const auto get = [&](Int team, Int j) { return transform.get(team, j); };

    const bool stages_input = is_last && !schedule_.is_side_by_side;
    if (stages_input) stage(transform, group.length, load);
    const Bins bins = transform.transform(stages_input ? Load(get) : load, group.length);
    const Place own = place_of(transform.team());
    when(task_of(transform.team()) < lines_ * pieces, [&] {
      bins.store([&](Int k, const Point& bin) {
        if (is_last) return store_last(own.line, own.part + k * outer, bin, is_second_transform);
        store_point(work_, in_scratch(own.line, position(own.part, k)),
                    bin * root(own.part % inner * outer * k));
      });
    });
  }

  void record_untangling() const {
    const Int task = gpu::group_index() * kUntanglingThreads + gpu::thread_index();
    when(task < lines_ * (schedule_.length + 1), [&] {
      const Place own = locate(task, schedule_.length + 1);
      const auto bin = [&](Int k) { return load_point(ordered_, in_scratch(own.line, k)); };
      callbacks_->store(first_line_ + own.line, own.part, tables_.real_bin(own.part, bin));
    });
  }

 private:
  struct Place {
    Int line;
    Int part;
  };

  /// Tasks, and the scratch too, are in the order of the caller's memory.
  Place locate(Int task, Index per_line) const {
    return schedule_.is_side_by_side ? Place{task % lines_, task / lines_}
                                     : Place{task / per_line, task % per_line};
  }
  Int in_scratch(Int line, Int position) const {
    return 2 * (schedule_.is_side_by_side ? position * lines_ + line
                                          : line * schedule_.padded + position);
  }

  /// From the low digits of a bin, the piece that the earlier passes left them in.
  Int digits_reversed(Int bin) const {
    Int piece = 0;
    for (std::size_t pass = 0; pass + 1 < schedule_.passes.size(); ++pass) {
      const Index base = schedule_.passes[pass].length;
      piece = piece * base + bin % base;
      bin = bin / base;
    }
    return piece;
  }

  Point root(Int k) const {
    const Index fine = schedule_.fine_roots();
    const Point coarse = load_point(roots_, 2 * (k / fine));
    return coarse + coarse * load_point(roots_, 2 * (k % fine + ceil_div(schedule_.padded, fine)));
  }

  Point load_first(Int line, Int j) const {
    if (!schedule_.has_chirp()) return callbacks_->load(first_line_ + line, j);
    const Int within = min(j, schedule_.length - 1);
    return zero_unless(j < schedule_.length,
                       tables_.chirp.before(within, callbacks_->load(first_line_ + line, within)));
  }

  void store_last(Int line, Int k, const Point& bin, bool is_second_transform) const {
    const auto finish = [&](const Point& value) {
      use_.untangles ? store_point(ordered_, in_scratch(line, k), value)
                     : callbacks_->store(first_line_ + line, k, value);
    };
    if (!schedule_.has_chirp()) return finish(bin);
    if (!is_second_transform)
      return store_point(ordered_, in_scratch(line, k), tables_.chirp.between(k, bin));
    when(k < schedule_.length, [&] { finish(tables_.chirp.after(k, bin)); });
  }

  const LineSchedule& schedule_;
  const Use& use_;

  std::unique_ptr<Callbacks> callbacks_ = use_.connect();
  LineTables tables_{schedule_};
  gpu::Floats roots_ = gpu::table("roots");
  gpu::Floats work_ = gpu::output("work");
  gpu::Floats ordered_ = gpu::output("ordered");
  Int lines_ahead_ = gpu::scalar("lines_ahead");
  Int first_line_ = gpu::scalar("first_line");
  Int lines_ = gpu::scalar("lines");
};

}  // namespace

std::vector<gpu::Kernel> make_line_kernels(const LineSchedule& schedule, const Use& use) {
  std::vector<gpu::Kernel> kernels;
  const auto add = [&](int threads, bool are_two, FunctionRef<void(const LineKernel&)> body) {
    const std::string step = schedule.fits_a_group() ? "" : fmt::format("_step_{}", kernels.size());
    gpu::Kernel& kernel = kernels.emplace_back(gpu::record(
        use.name + step, threads, [&] { body(LineKernel(schedule, use)); }, schedule.is_double));
    kernel.most_registers = schedule.is_double ? 255 : are_two ? 64 : 128;
  };
  const std::size_t passes = schedule.passes.size();
  if (passes == 1) {
    add(schedule.passes[0].group_threads(), pairs_up(schedule.passes[0], schedule.is_double),
        [](const LineKernel& kernel) { kernel.record_whole(); });
    return kernels;
  }
  for (std::size_t step = 0; step < passes * (schedule.has_chirp() ? 2 : 1); ++step) {
    const GroupSchedule& group = schedule.passes[step % passes];
    add(group.group_threads(), pairs_up(group, schedule.is_double),
        [&](const LineKernel& kernel) { kernel.record_pass(step % passes, step >= passes); });
  }
  if (use.untangles)
    add(kUntanglingThreads, false, [](const LineKernel& kernel) { kernel.record_untangling(); });
  return kernels;
}

}  // namespace twiddle::fft
