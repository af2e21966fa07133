// The FFT plan on a GPU: one set of lines for each axis in turn, or of planes for two.
#include "fft/backend.h"

#include <fmt/ranges.h>

#include "core/arena.h"
#include "core/integer.h"
#include "core/layout.h"
#include "fft/gpu/axis_callbacks.h"
#include "fft/gpu/lines.h"
#include "fft/gpu/plane_kernel.h"
#include "fft/gpu/taps.h"
#include "gpu/staging.h"

namespace twiddle::fft {
namespace {

/// With fewer lines than this side by side in a dense array, a line's own points are as close.
constexpr Index kLeastNeighbours = 4;

/// Whether a real signal's samples may move as aligned pairs. It is operand `samples` of `box`.
bool moves_pairs(const gpu::Box& box, int samples, Index stride, Index point_bytes) {
  return stride == 1 &&
         reinterpret_cast<std::uintptr_t>(box.memory(samples).origin) % point_bytes == 0 &&
         std::ranges::all_of(box.axes(),
                             [&](const auto& axis) { return axis.strides[samples] % 2 == 0; });
}

/// The transforms along one axis or two.
class Step {
 public:
  virtual ~Step() = default;

  virtual void run(Direction direction, const UntypedView& in, const UntypedView& out, double scale,
                   std::byte* scratch, Stream stream) const = 0;
  virtual Index scratch_bytes() const = 0;
  virtual Index table_bytes() const = 0;
  virtual std::string describe() const = 0;
};

class AxisStep final : public Step {
 public:
  /// `shape` is that of the arrays that it reads, but for a real transform's, which is the
  /// signal's.
  AxisStep(const Problem& problem, Kind kind, const Shape& shape, int axis, Device device)
      : axis_(axis),
        line_count_(shape.elements() / shape[axis]),
        limits_(gpu::runtime_for(device).limits()),
        lines_(lines_for(kind, problem.type, shape[axis], problem.is_double,
                         dense_strides(shape)[axis] >= kLeastNeighbours),
               device) {
    for (const Direction direction : {Direction::forward, Direction::inverse}) {
      Way& way = ways_[static_cast<std::size_t>(direction)];
      const bool is_like_forward = direction == Direction::inverse && kind != Kind::real;
      way.programs = is_like_forward ? ways_[0].programs
                                     : lines_.compile(axis_use(kind, shape[axis], direction));
      way.factors = lines_.untangling();
      if (kind != Kind::cosine && kind != Kind::sine) continue;
      const ComplexTaps taps(problem, direction, shape[axis], lines_.schedule().length);
      way.factors = gpu::upload_reals(taps.weights, device, problem.is_double);
      way.taps = gpu::upload_table(taps.indices, device);
      gpu::whole("a table of this transform",
                 {way.factors.data(), Layout({way.factors.bytes()}), 1, device}, limits_);
    }
  }

  void run(Direction direction, const UntypedView& in, const UntypedView& out, double scale,
           std::byte* scratch, Stream stream) const override {
    const Way& way = ways_[static_cast<std::size_t>(direction)];
    const std::array strides = {in.layout.strides()[axis_], out.layout.strides()[axis_]};
    const int samples = direction == Direction::forward ? 0 : 1;
    const gpu::Box all({in, out}, gpu::one_axis(axis_));
    all.for_each_launch(AxisWalk::rank(), limits_, gpu::kMostItems, [&](const gpu::Box& box) {
      gpu::Arguments callbacks = {{"source", box.memory(0)},
                                  {"result", box.memory(1)},
                                  {"factors", way.factors},
                                  {"source_stride", strides[0]},
                                  {"result_stride", strides[1]},
                                  {"scale", scale},
                                  {"exponent_sign", samples == 0 ? 1 : -1},
                                  {"moves_pairs", moves_pairs(box, samples, strides[samples],
                                                              lines_.schedule().point_bytes())}};
      if (way.taps.bytes() > 0) callbacks.add({{"taps", way.taps}});
      AxisWalk::describe(callbacks, box.axes());
      lines_.launch(way.programs, box.items(), callbacks, scratch, stream);
    });
  }

  Index scratch_bytes() const override { return lines_.scratch_bytes(line_count_); }
  Index table_bytes() const override {
    return lines_.table_bytes() +
           (ways_[0].taps.bytes() > 0 ? 2 * (ways_[0].taps.bytes() + ways_[0].factors.bytes()) : 0);
  }
  std::string describe() const override { return "complex " + to_string(lines_.schedule()); }

 private:
  /// What one direction needs.
  struct Way {
    LineTransform::Programs programs;
    Buffer factors;
    Buffer taps;
  };

  int axis_;
  Index line_count_;
  gpu::Limits limits_;
  LineTransform lines_;
  std::array<Way, 2> ways_;
};

/// The last two axes.
class PlaneStep final : public Step {
 public:
  PlaneStep(const PlaneSchedule& schedule, Device device)
      : schedule_(schedule),
        limits_(gpu::runtime_for(device).limits()),
        rows_(schedule.rows, device),
        columns_(schedule.columns, device),
        forward_(gpu::runtime_for(device).compile(make_plane_kernel(schedule, Direction::forward))),
        inverse_(schedule.kind == Kind::complex
                     ? forward_
                     : gpu::runtime_for(device).compile(
                           make_plane_kernel(schedule, Direction::inverse))) {}

  void run(Direction direction, const UntypedView& in, const UntypedView& out, double scale,
           std::byte* /*scratch*/, Stream stream) const override {
    const int y = in.layout.rank() - 2;
    const int samples = direction == Direction::forward ? 0 : 1;
    const Strides& of_samples = (samples == 0 ? in : out).layout.strides();
    const gpu::Box all({in, out}, gpu::axes_from(y));
    all.for_each_launch(AxisWalk::rank(), limits_, gpu::kMostItems, [&](const gpu::Box& box) {
      gpu::Arguments arguments = {
          {"source", box.memory(0)},
          {"result", box.memory(1)},
          {"source_stride_y", in.layout.strides()[y]},
          {"result_stride_y", out.layout.strides()[y]},
          {"source_stride_x", in.layout.strides()[y + 1]},
          {"result_stride_x", out.layout.strides()[y + 1]},
          {"scale", scale},
          {"exponent_sign", samples == 0 ? 1 : -1},
          {"moves_pairs", of_samples[y] % 2 == 0 && moves_pairs(box, samples, of_samples[y + 1],
                                                                schedule_.rows.point_bytes())},
          {"count", box.items()},
          {"planes_ahead", limits_.multiprocessors}};
      AxisWalk::describe(arguments, box.axes());
      rows_.describe(arguments, "_x");
      columns_.describe(arguments, "_y");
      (samples == 0 ? forward_ : inverse_)
          .launch(ceil_div(box.items(), schedule_.planes), arguments, stream);
    });
  }

  Index scratch_bytes() const override { return 0; }
  Index table_bytes() const override { return rows_.table_bytes() + columns_.table_bytes(); }
  std::string describe() const override {
    return fmt::format("complex {}; and in the same launch, complex {}", to_string(schedule_.rows),
                       to_string(schedule_.columns));
  }

 private:
  PlaneSchedule schedule_;
  gpu::Limits limits_;
  LineTransform rows_;
  LineTransform columns_;
  const gpu::Program& forward_;
  const gpu::Program& inverse_;
};

/// If the first two axes to run are the arrays' last two, and fit shared memory together.
std::optional<PlaneSchedule> plane_schedule(const Problem& problem, Device device) {
  const int y = problem.shape.rank() - 2;
  if (problem.axes.size() < 2 || problem.axes.rbegin()[0] != y + 1 || problem.axes.rbegin()[1] != y)
    return std::nullopt;
  return make_plane_schedule(problem.kind, problem.shape[y], problem.shape[y + 1],
                             problem.is_double, gpu::runtime_for(device).limits());
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Problem& problem, Device device) : problem_(problem), device_(device) {
    const Kind later_kind = problem.kind == Kind::real ? Kind::complex : problem.kind;
    const std::optional<PlaneSchedule> planes = plane_schedule(problem, device);
    if (planes) {
      steps_.push_back(std::make_unique<PlaneStep>(*planes, device));
    } else {
      steps_.push_back(std::make_unique<AxisStep>(problem, problem.kind, problem.shape,
                                                  problem.axes.back(), device));
    }
    for (auto axis = problem.axes.rbegin() + (planes ? 2 : 1); axis != problem.axes.rend(); ++axis)
      steps_.push_back(
          std::make_unique<AxisStep>(problem, later_kind, problem.spectrum_shape(), *axis, device));
  }

  /// Every step but the first to run works in place. A real inverse must run its halved axis last,
  /// and may not change its input, so the others work in a copy.
  void run(Direction direction, const UntypedView& in, const UntypedView& out,
           const RunOptions& options) const override {
    const bool ends_on_real = direction == Direction::inverse && problem_.kind == Kind::real;
    gpu::Staging staging(device_, options);
    Arena arena(staging.scratch(line_scratch_bytes() + (ends_on_real ? copy_bytes() : 0)));
    std::byte* const scratch = arena.take<std::byte>(line_scratch_bytes()).data();
    const UntypedView copy = dense_like(in, arena.take<std::byte>(0).data(), device_);

    UntypedView source = staging.input(in);
    const UntypedView result = staging.output(out);
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      const bool is_last = step + 1 == steps_.size();
      const UntypedView& target = ends_on_real && !is_last ? copy : result;
      const auto scale = static_cast<double>(is_last ? problem_.scale(direction) : 1);
      steps_[ends_on_real ? steps_.size() - 1 - step : step]->run(direction, source, target, scale,
                                                                  scratch, options.stream);
      source = target;
    }
    staging.finish();
  }

  Index workspace_bytes(int /*threads*/) const override {
    return line_scratch_bytes() + copy_bytes();
  }

  Index table_bytes() const override {
    Index bytes = 0;
    for (const auto& step : steps_) bytes += step->table_bytes();
    return bytes;
  }

  std::string schedule() const override {
    std::vector<std::string> steps;
    std::ranges::transform(steps_, std::back_inserter(steps), &Step::describe);
    return fmt::format("{}", fmt::join(steps, "; "));
  }

 private:
  Index line_scratch_bytes() const {
    Index bytes = 0;
    for (const auto& step : steps_) bytes = std::max(bytes, step->scratch_bytes());
    return Arena::bytes<std::byte>(bytes);
  }

  Index copy_bytes() const {
    if (problem_.kind != Kind::real || steps_.size() == 1) return 0;
    return problem_.spectrum_shape().elements() * 2 * gpu::real_bytes(problem_.is_double);
  }

  Problem problem_;
  Device device_;
  std::vector<std::unique_ptr<const Step>> steps_;  // In the order of a forward transform.
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Problem& problem, Device device) {
  gpu::require_precision(problem.is_double, device);
  return std::make_unique<GpuBackend>(problem, device);
}

}  // namespace twiddle::fft
