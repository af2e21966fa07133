// The bracket on a GPU: cuts a call into chunks of z planes, which each take phi's gradients and
// then the items of g.
#include "spectral/backend.h"

#include "core/arena.h"
#include "gpu/staging.h"
#include "spectral/gpu/chunk.h"
#include "spectral/gpu/kernels.h"
#include "spectral/gpu/passes.h"

namespace twiddle::spectral {
namespace {

UntypedView planes_of(const UntypedView& array, Range planes) {
  return slice(array, array.layout.rank() - 1, planes);
}

/// `phi` with the leading axes of `g`, which it repeats along with a stride of zero.
UntypedView broadcast(const UntypedView& phi, const Shape& g) {
  Strides strides;
  for (int axis = phi.layout.rank() - g.rank(); axis < phi.layout.rank(); ++axis)
    strides.push_back(axis >= 0 && phi.layout.shape()[axis] > 1 ? phi.layout.strides()[axis] : 0);
  return {phi.data, {g, strides}, phi.element_bytes, phi.device};
}

Index items_of(const Layout& array) { return array.shape().leading(array.rank() - 3).elements(); }

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Problem& problem, Device device, gpu::Runtime& runtime)
      : problem_(problem),
        grid_(problem.grid()),
        device_(device),
        limits_(runtime.limits()),
        schedule_(make_gpu_schedule(problem, limits_)),
        passes_(make_passes(grid_, schedule_, device)),
        field_(runtime.compile(make_field_kernel(problem.is_double))),
        largest_(runtime.compile(make_largest_kernel(grid_.y.real, problem.is_double))) {}

  void bracket(const Operands& operands, const RunOptions& options) const override {
    if (operands.g.layout.size() == 0) return;
    gpu::Staging staging(device_, options);
    const Index field_count = operands.phi ? items_of(operands.phi->layout) : 1;
    Call call(*this, staging, field_count, options.stream);
    // Planes in shared memory need scratch only for their fields.
    const Index most_items = schedule_.resident && field_count <= schedule_.chunk_items
                                 ? gpu::kMostItems / schedule_.chunk_planes
                                 : schedule_.chunk_items;
    const std::optional<UntypedView> phi =
        operands.phi ? std::optional(staging.input(*operands.phi)) : std::nullopt;
    const UntypedView g = staging.input(operands.g);
    const bool accumulates = operands.update.accumulate;
    const UntypedView out =
        accumulates ? staging.updated(operands.out) : staging.output(operands.out);
    const double factor = operands.update.scale * (grid_.y.real ? 0.5 : 1) *
                          grid_.product_factor(problem_.is_double) *
                          grid_.slope_unit(problem_.is_double);

    for_each_chunk(call, [&](Range planes) {
      const UntypedView own_g = planes_of(g, planes);
      const UntypedView field =
          phi ? planes_of(*phi, planes)
              : UntypedView(call.field, Layout({grid_.y.modes, grid_.x.points, planes.size()}),
                            g.element_bytes, device_);
      if (!phi) launch_field(field_, grid_, own_g, field, options.stream);
      const UntypedView fields = broadcast(field, own_g.layout.shape());
      std::optional<Items> differentiated;
      for_each_box({fields, own_g, planes_of(out, planes)}, most_items, [&](const gpu::Box& box) {
        const Items of_phi(box, 0, fields.layout);
        if (differentiated != of_phi.distinct())
          passes_->differentiate(call.context, differentiated.emplace(of_phi.distinct()), factor);
        passes_->bracket(call.context, of_phi.numbered(), {box, 1, g.layout}, {box, 2, out.layout},
                         accumulates);
      });
    });
    staging.finish();
  }

  void field(const UntypedView& g, const UntypedView& phi,
             const RunOptions& options) const override {
    gpu::Staging staging(device_, options);
    const UntypedView first_moment = staging.input(slice(g, 1, {0, 1}));
    launch_field(field_, grid_, first_moment, staging.output(phi), options.stream);
    staging.finish();
  }

  MaxGradient max_gradient(const UntypedView& given, const RunOptions& options) const override {
    MaxGradient largest;
    if (given.layout.size() == 0) return largest;
    gpu::Staging staging(device_, options);
    Call call(*this, staging, items_of(given.layout), options.stream);
    const UntypedView phi = staging.input(given);
    for_each_chunk(call, [&](Range planes) {
      for_each_box({planes_of(phi, planes)}, schedule_.chunk_items, [&](const gpu::Box& box) {
        passes_->differentiate(call.context, {box, 0, phi.layout}, 1 / grid_.points());
        const Index together = schedule_.resident ? schedule_.resident->planes : planes.size();
        const Shape shape{box.items() * ceil_div(planes.size(), together), 2,
                          grid_.y.points * complex_columns(grid_) * together};
        const auto [x, y] = find_largest(
            largest_, {call.field_gradients, Layout(shape), phi.element_bytes, device_}, call.peaks,
            options.stream);
        largest = {larger(largest.x, x), larger(largest.y, y)};
      });
    });
    return {largest.x * grid_.x.lowest_wave_number(), largest.y * grid_.y.lowest_wave_number()};
  }

  Index workspace_bytes(int /*threads*/) const override {
    return Sizes(*this, schedule_.chunk_items).total();
  }

  std::string schedule() const override {
    return fmt::format("{}; {} z planes at a time", passes_->describe(), schedule_.chunk_planes);
  }

 private:
  /// The bytes of each scratch array, for a phi of so many fields.
  struct Sizes {
    Sizes(const GpuBackend& backend, Index fields) : lines(backend.passes_->line_scratch_bytes()) {
      const GpuSchedule& schedule = backend.schedule_;
      const Index planes = schedule.chunk_planes;
      half_way = schedule.resident ? 0 : schedule.chunk_items * planes * schedule.half_way_bytes;
      field_gradients = std::min(fields, schedule.chunk_items) * schedule.stored_planes(planes) *
                        schedule.gradient_bytes;
      gradients = schedule.resident || schedule.fused_columns
                      ? 0
                      : schedule.chunk_items * planes * schedule.gradient_bytes;
      field = planes * backend.grid_.y.modes * backend.grid_.x.points * 2 *
              gpu::real_bytes(backend.problem_.is_double);
    }

    Index total() const {
      Index sum = 0;
      for (const Index bytes :
           {half_way, field_gradients, gradients, field, lines, kLargestScratchBytes})
        sum += Arena::bytes<std::byte>(bytes);
      return sum;
    }

    Index lines;
    Index half_way;
    Index field_gradients;
    Index gradients;
    Index field;
  };

  /// One call's scratch.
  struct Call {
    Call(const GpuBackend& backend, gpu::Staging& staging, Index fields, Stream stream) {
      const Sizes sizes(backend, fields);
      Arena arena(staging.scratch(sizes.total()));
      const auto take = [&](Index bytes) { return arena.take<std::byte>(bytes).data(); };
      field_gradients = take(sizes.field_gradients);
      field = take(sizes.field);
      peaks = take(kLargestScratchBytes);
      context = {.planes = 0,
                 .half_way = {take(sizes.half_way), 0, sizes.half_way},
                 .field_gradients = {field_gradients, 0, sizes.field_gradients},
                 .gradients = {take(sizes.gradients), 0, sizes.gradients},
                 .line_scratch = take(sizes.lines),
                 .stream = stream};
    }

    std::byte* field_gradients;
    std::byte* field;
    std::byte* peaks;
    Passes::Context context;
  };

  void for_each_chunk(Call& call, FunctionRef<void(Range)> body) const {
    for (Index z = 0; z < problem_.planes(); z += schedule_.chunk_planes) {
      call.context.planes = std::min(schedule_.chunk_planes, problem_.planes() - z);
      body({z, z + call.context.planes});
    }
  }

  void for_each_box(std::initializer_list<UntypedView> arrays, Index most_items,
                    FunctionRef<void(const gpu::Box&)> body) const {
    gpu::Box(arrays, gpu::axes_from(arrays.begin()->layout.rank() - 3))
        .for_each_launch(ItemWalk::rank(), limits_, most_items, body);
  }

  Problem problem_;
  BracketGrid grid_;
  Device device_;
  gpu::Limits limits_;
  GpuSchedule schedule_;
  std::unique_ptr<const Passes> passes_;
  const gpu::Program& field_;
  const gpu::Program& largest_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Problem& problem, Device device) {
  gpu::require_precision(problem.is_double, device);
  return std::make_unique<GpuBackend>(problem, device, gpu::runtime_for(device));
}

}  // namespace twiddle::spectral
