// The launches of a `PlaneSchedule`.
#include "spectral/term/gpu/plan.h"

#include "core/integer.h"
#include "gpu/staging.h"
#include "spectral/term/gpu/peaks.h"
#include "spectral/term/gpu/plane_schedule.h"

namespace twiddle::spectral::term {
namespace {

class PlanePlan final : public GpuPlan {
 public:
  PlanePlan(const Problem& problem, const Request& request, PlaneSchedule schedule, Device device)
      : problem_(problem), device_(device), schedule_(std::move(schedule)) {
    const auto upload = [&](const fft::GroupSchedule& group) {
      const std::vector<double> table = fft::make_twiddles(group);
      return table.empty() ? Buffer() : gpu::upload_reals(table, device, problem.is_double);
    };
    for (const PlaneTask& task : schedule_.tasks) {
      std::vector<Compiled>& own = compiled_.emplace_back();
      for (const SweepSchedule& sweep : task.sweeps) {
        own.push_back({&gpu::runtime_for(device).compile(
                           make_sweep_kernel(problem, request, schedule_, task, sweep)),
                       {upload(sweep.groups[0]), upload(sweep.groups[1])},
                       sweep.strips});
      }
    }
  }

  Index scratch_bytes() const override {
    return schedule_.scratch_reals * gpu::real_bytes(problem_.is_double);
  }

  void run(const Request& request, std::byte* scratch, Stream stream) const override {
    gpu::Arguments common = {{"slots", gpu::Binding(scratch, 0, scratch_bytes())}};
    describe(problem_, request, common);
    for (std::size_t i = 0; const PlaneTask& task : schedule_.tasks) {
      const Index items = task.values.batch.elements();
      for (Index first = 0; first < items; first += task.chunk_items) {
        const Index together =
            ceil_div(std::min(task.chunk_items, items - first), task.stored.items);
        for (const auto& [program, twiddles, strips] : compiled_[i])
          program->launch(together * strips,
                          gpu::Arguments(common).add({{"twiddles_0", twiddles[0]},
                                                      {"twiddles_1", twiddles[1]},
                                                      {"first_item", first}}),
                          stream);
      }
      ++i;
    }
    raise_largest(
        request.largest, scratch + schedule_.peaks_start * gpu::real_bytes(problem_.is_double),
        schedule_.scratch_reals - schedule_.peaks_start, problem_.is_double, device_, stream);
  }

 private:
  struct Compiled {
    const gpu::Program* program;
    std::array<Buffer, 2> twiddles;
    Index strips;
  };

  const Problem& problem_;
  Device device_;
  PlaneSchedule schedule_;
  std::vector<std::vector<Compiled>> compiled_;  // For each task.
};

}  // namespace

std::shared_ptr<const GpuPlan> make_plane_plan(const Problem& problem, const Request& request,
                                               Device device) {
  const gpu::Limits limits = gpu::runtime_for(device).limits();
  if (widest_bytes(request) > limits.binding_bytes) return nullptr;
  std::optional<PlaneSchedule> schedule = make_plane_schedule(problem, request, limits);
  return schedule
             ? std::make_shared<const PlanePlan>(problem, request, std::move(*schedule), device)
             : nullptr;
}

}  // namespace twiddle::spectral::term
