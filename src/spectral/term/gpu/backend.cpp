// A term on a GPU: cuts a call's batch into parts that the device can bind, and launches each.
#include <fmt/ranges.h>

#include "core/check.h"
#include "core/layout.h"
#include "fft/gpu/line_schedule.h"
#include "gpu/staging.h"
#include "spectral/term/gpu/plan.h"
#include "spectral/term/plans.h"

namespace twiddle::spectral::term {
namespace {

/// A request that owns its lists.
struct Part {
  explicit Part(const Request& whole)
      : inputs(whole.inputs.begin(), whole.inputs.end()),
        results(whole.results.begin(), whole.results.end()),
        rest(whole) {}

  Request request() const { return {inputs, results, rest.largest, rest.update, rest.shape}; }

  Part along(int position, Range range) const {
    Part part = *this;
    const auto cut = [&](UntypedView& view) {
      if (extent_at(view.layout.shape(), position) > 1)
        view = slice(view, view.layout.rank() + position, range);
    };
    for (Input& input : part.inputs) cut(input.array);
    std::ranges::for_each(part.results, cut);
    part.rest.shape[rest.shape.rank() + position] = range.size();
    return part;
  }

  std::vector<Input> inputs;
  std::vector<UntypedView> results;
  Request rest;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(Problem problem, Device device) : problem_(std::move(problem)), device_(device) {}

  void run(const Request& request, const RunOptions& options) const override {
    std::ranges::fill(request.largest, 0);
    if (request.shape.elements() == 0) return;
    gpu::Staging staging(device_, options);
    const Part whole = on_device(
        request, [&](const UntypedView& view) { return staging.input(view); },
        [&](const UntypedView& view) {
          return request.update.accumulate ? staging.updated(view) : staging.output(view);
        });
    std::byte* const scratch =
        request.scratch != nullptr ? request.scratch : staging.scratch(scratch_bytes(whole));
    for_each_part(whole, [&](const GpuPlan& plan, const Part& part) {
      plan.run(part.request(), scratch, options.stream);
    });
    staging.finish();
  }

  Index workspace_bytes(const Request& request, int /*threads*/) const override {
    if (request.shape.elements() == 0) return 0;
    const auto stand_in = [&](const UntypedView& view) {
      return view.device.is_cpu() ? dense_like(view, view.data, device_) : view;
    };
    return scratch_bytes(on_device(request, stand_in, stand_in));
  }

  std::string schedule() const override {
    std::vector<std::string> parts;
    parts.reserve(problem_.axes.size());
    for (const Axis& axis : problem_.axes) {
      parts.push_back(to_string(fft::make_line_schedule({axis.points, problem_.is_double},
                                                        gpu::runtime_for(device_).limits())));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

 private:
  using Move = FunctionRef<UntypedView(const UntypedView&)>;

  Part on_device(const Request& request, Move input, Move result) const {
    constexpr std::size_t kOthers = 6 + kMostAxes;
    Part part(request);
    const std::size_t count = part.inputs.size() + part.results.size() +
                              std::ranges::count_if(part.inputs, &Input::is_number);
    require(
        count + kOthers <= gpu::Arguments::kMost,
        "the term has {} inputs and results, with each number as two; expected at most {} on a GPU",
        count, gpu::Arguments::kMost - kOthers);
    for (Input& each : part.inputs) {
      if (!each.is_number) each.array = input(each.array);
    }
    for (UntypedView& each : part.results) each = result(each);
    return part;
  }

  void for_each_part(const Part& part, FunctionRef<void(const GpuPlan&, const Part&)> body) const {
    const Request request = part.request();
    const auto plan = plans_.get(request, [&] {
      const auto fused = make_plane_plan(problem_, request, device_);
      return fused ? fused : make_staged_plan(problem_, request, device_);
    });
    const std::optional<int> cut = plan->cut();
    if (!cut) return body(*plan, part);
    for (const int half : {0, 1})
      for_each_part(part.along(*cut, share_of(extent_at(request.shape, *cut), 2, half)), body);
  }

  Index scratch_bytes(const Part& whole) const {
    Index bytes = 0;
    for_each_part(whole, [&](const GpuPlan& plan, const Part& /*part*/) {
      bytes = std::max(bytes, plan.scratch_bytes());
    });
    return bytes;
  }

  Problem problem_;
  Device device_;
  Plans<GpuPlan> plans_{/*forgets=*/false};
};

}  // namespace

Index widest_bytes(const Request& request) {
  Index widest = 0;
  const auto reach = [&](const UntypedView& view) {
    widest = std::max(widest, offset_range(view.layout).size() * view.element_bytes);
  };
  for (const Input& input : request.inputs) reach(input.array);
  std::ranges::for_each(request.results, reach);
  return widest;
}

std::unique_ptr<Backend> make_gpu_backend(const Problem& problem, Device device) {
  gpu::runtime_for(device);
  gpu::require_precision(problem.is_double, device);
  return std::make_unique<GpuBackend>(problem, device);
}

}  // namespace twiddle::spectral::term
