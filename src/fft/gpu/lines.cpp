#include "fft/gpu/lines.h"

#include "core/integer.h"
#include "gpu/staging.h"

namespace twiddle::fft {
namespace {

/// What goes through scratch at a time. Less would leave each launch only a wave or two of groups.
constexpr Index kChunkBytes = Index{256} << 20;
/// Enough lines side by side to fill a cache line.
constexpr Index kNeighbours = 16;

}  // namespace

LineTransform::LineTransform(const LineProblem& problem, Device device)
    : LineTransform(make_line_schedule(problem, gpu::runtime_for(device).limits()), device) {}

LineTransform::LineTransform(LineSchedule schedule, Device device)
    : runtime_(gpu::runtime_for(device)), schedule_(std::move(schedule)) {
  const auto upload = [&](const std::vector<double>& table) {
    return table.empty() ? Buffer() : gpu::upload_reals(table, device, schedule_.is_double);
  };
  for (const GroupSchedule& pass : schedule_.passes)
    twiddles_.push_back(upload(make_twiddles(pass)));
  roots_ = upload(make_roots(schedule_));
  chirp_ = upload(make_chirp(schedule_));
  if (schedule_.is_paired) untangling_ = upload(make_untangling(2 * schedule_.length));
}

LineTransform::Programs LineTransform::compile(const Use& use) const {
  Programs programs;
  for (const gpu::Kernel& kernel : make_line_kernels(schedule_, use))
    programs.push_back(&runtime_.compile(kernel));
  return programs;
}

void LineTransform::describe(gpu::Arguments& arguments, std::string_view suffix,
                             std::size_t pass) const {
  arguments.add({{{"twiddles", suffix}, twiddles_[pass]},
                 {{"chirp", suffix}, chirp_},
                 {{"untangling", suffix}, untangling_}});
}

Index LineTransform::lines_at_once(Index lines) const {
  if (schedule_.fits_a_group()) return lines;
  const Index line_bytes = schedule_.padded * schedule_.point_bytes();
  const Index unit = schedule_.is_side_by_side ? kNeighbours : 1;
  return std::min({lines, round_up(ceil_div(kChunkBytes, line_bytes), unit),
                   runtime_.limits().binding_bytes / line_bytes});
}

Index LineTransform::copy_bytes(Index lines) const {
  return schedule_.fits_a_group()
             ? 0
             : lines_at_once(lines) * schedule_.padded * schedule_.point_bytes();
}

Index LineTransform::scratch_bytes(Index lines) const {
  return copy_bytes(lines) * (schedule_.has_chirp() || schedule_.is_paired ? 2 : 1);
}

void LineTransform::launch(const Programs& programs, Index lines, const gpu::Arguments& callbacks,
                           std::byte* scratch, Stream stream) const {
  const Index copy = copy_bytes(lines);
  const gpu::Binding work(scratch, 0, copy);
  const gpu::Binding ordered(scratch + copy, 0, scratch_bytes(lines) - copy);
  const std::size_t passes = schedule_.passes.size();
  const std::size_t transform_steps = passes * (schedule_.has_chirp() ? 2 : 1);
  const Index at_once = lines_at_once(lines);
  for (Index first = 0; first < lines; first += at_once) {
    const Index count = std::min(at_once, lines - first);
    for (std::size_t step = 0; step < programs.size(); ++step) {
      const GroupSchedule& pass = schedule_.passes[step % passes];
      const Index groups = step < transform_steps
                               ? ceil_div(count * (schedule_.padded / pass.length), pass.teams)
                               : ceil_div(count * (schedule_.length + 1), kUntanglingThreads);
      gpu::Arguments arguments = callbacks;
      describe(arguments, "", step % passes);
      arguments.add({{"roots", roots_},
                     {"work", work},
                     {"ordered", ordered},
                     {"lines_ahead", runtime_.limits().multiprocessors * pass.teams},
                     {"first_line", first},
                     {"lines", count}});
      programs[step]->launch(groups, arguments, stream);
    }
  }
}

}  // namespace twiddle::fft
