// Any term, with a launch for each stage and for each axis.
#include <list>

#include "core/arena.h"
#include "core/check.h"
#include "fft/gpu/lines.h"
#include "spectral/term/gpu/peaks.h"
#include "spectral/term/gpu/plan.h"
#include "spectral/term/gpu/schedule.h"

namespace twiddle::spectral::term {
namespace {

/// What each half of the scratch takes, unless one item needs more.
constexpr Index kUsualHalfBytes = Index{256} << 20;
/// A launch that finds the largest values has this many groups, and each leaves its own.
constexpr Index kWatchingGroups = 1024;

class StagedPlan final : public GpuPlan {
 public:
  StagedPlan(const Problem& problem, const Request& request, Device device)
      : problem_(problem), device_(device), schedule_(make_schedule(problem, request)) {
    const Index real = gpu::real_bytes(problem.is_double);
    half_bytes_ = checked_product(schedule_.half_reals, real);
    peak_bytes_ = kWatchingGroups * std::ssize(request.largest) * real;
    const Index widest = std::max(half_bytes_, widest_bytes(request));

    for (int position = -1; position >= -request.shape.rank(); --position) {
      if (problem.axis_at(position) < 0 && extent_at(request.shape, position) > 1) cut_ = position;
    }
    gpu::Runtime& runtime = gpu::runtime_for(device);
    const Index most = runtime.limits().binding_bytes;
    if (widest <= most && half_bytes_ <= kUsualHalfBytes) cut_.reset();
    if (cut_) return;
    require(widest <= most, "one item of the term takes {} bytes; expected at most {} on this GPU",
            widest, most);
    for (const Launch& launch : schedule_.launches) {
      if (const auto* stage = std::get_if<Stage>(&launch.work)) {
        programs_.push_back({&runtime.compile(make_stage_kernel(problem, request, *stage))});
        continue;
      }
      const Pass& pass = std::get<Pass>(launch.work);
      const fft::LineTransform& lines = lines_.emplace_back(line_problem(problem, pass), device);
      programs_.push_back(lines.compile(along_axis(problem.axes[pass.axis], pass.is_inverse)));
      line_bytes_ = std::max(line_bytes_, lines.scratch_bytes(pass.lines));
    }
  }

  std::optional<int> cut() const override { return cut_; }

  Index scratch_bytes() const override {
    return 2 * Arena::bytes<std::byte>(half_bytes_) + Arena::bytes<std::byte>(peak_bytes_) +
           line_bytes_;
  }

  void run(const Request& request, std::byte* scratch, Stream stream) const override {
    Arena arena(scratch);
    const auto take = [&](Index bytes) {
      return gpu::Binding(arena.take<std::byte>(bytes).data(), 0, bytes);
    };
    const std::array halves = {take(half_bytes_), take(half_bytes_)};
    const gpu::Binding peaks = take(peak_bytes_);
    std::byte* const rest = arena.take<std::byte>(0).data();
    auto lines = lines_.begin();
    Index watching = 0;
    for (std::size_t i = 0; const auto& [work, to_half] : schedule_.launches) {
      const auto& programs = programs_[i++];
      gpu::Arguments arguments = {{"scratch_in", halves.at(1 - to_half)},
                                  {"scratch_out", halves.at(to_half)}};
      if (const auto* pass = std::get_if<Pass>(&work)) {
        arguments.add({{"in_start", pass->from_start},
                       {"out_start", pass->to_start},
                       {"inner", pass->inner}});
        (lines++)->launch(programs, pass->lines, arguments, rest, stream);
        continue;
      }
      const Stage& stage = std::get<Stage>(work);
      Index groups = ceil_div(stage.shape.elements(), kGroupThreads);
      if (stage.role == Stage::Role::products && peak_bytes_ > 0)
        watching = groups = std::min(groups, kWatchingGroups);
      describe(problem_, request,
               arguments.add({{"peaks", peaks}, {"step", groups * kGroupThreads}}));
      programs[0]->launch(groups, arguments, stream);
    }
    raise_largest(request.largest, peaks.origin, watching * std::ssize(request.largest),
                  problem_.is_double, device_, stream);
  }

 private:
  const Problem& problem_;
  Device device_;
  Schedule schedule_;
  std::optional<int> cut_;
  Index half_bytes_;
  Index peak_bytes_;
  Index line_bytes_ = 0;
  std::list<fft::LineTransform> lines_;
  std::vector<fft::LineTransform::Programs> programs_;
};

}  // namespace

std::shared_ptr<const GpuPlan> make_staged_plan(const Problem& problem, const Request& request,
                                                Device device) {
  return std::make_shared<const StagedPlan>(problem, request, device);
}

}  // namespace twiddle::spectral::term
