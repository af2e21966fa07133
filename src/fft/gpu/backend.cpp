// The FFT plan on a GPU: compiles both directions, and launches them.
#include "fft/backend.h"

#include "core/check.h"
#include "core/integer.h"
#include "fft/gpu/kernels.h"
#include "gpu/launch.h"

namespace twiddle::fft {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Problem& problem, Device device, gpu::Runtime& runtime)
      : problem_(problem),
        device_(device),
        limits_(runtime.limits()),
        schedule_(schedule_for(problem.length(), problem.kind == Kind::real, limits_)),
        twiddles_(gpu::upload_table(make_twiddles(schedule_), device)),
        untangling_(problem.kind == Kind::real
                        ? gpu::upload_table(make_untangling(problem.length()), device)
                        : twiddles_),
        forward_(runtime.compile(make_fft_kernel(problem.length(), problem.kind == Kind::real,
                                                 Direction::forward, limits_))),
        inverse_(runtime.compile(make_fft_kernel(problem.length(), problem.kind == Kind::real,
                                                 Direction::inverse, limits_))) {}

  void run(Direction direction, const UntypedView& in, const UntypedView& out,
           const RunOptions& options) const override {
    gpu::on_device(device_, in, out, options.stream,
                   [&](const UntypedView& from, const UntypedView& to) {
                     launch(direction, from, to, options.stream);
                   });
  }

  Index workspace_bytes(int /*threads*/) const override { return 0; }
  Index table_bytes() const override { return 0; }
  std::string schedule() const override { return "complex " + to_string(schedule_); }

 private:
  void launch(Direction direction, const UntypedView& in, const UntypedView& out,
              Stream stream) const {
    const bool is_forward = direction == Direction::forward;
    const Index in_floats = in.element_bytes / 4;
    const Index out_floats = out.element_bytes / 4;
    const Index in_stride = in.layout.strides().back() * in_floats;
    const Index out_stride = out.layout.strides().back() * out_floats;
    gpu::for_each_launch(in, out, problem_.axes[0], limits_, gpu::kMostItems,
                         [&](Index rows, const gpu::Items& from, const gpu::Items& to) {
                           const gpu::Items& samples = is_forward ? from : to;
                           const bool moves_pairs =
                               (is_forward ? in_stride : out_stride) == 1 &&
                               samples.item_stride % 2 == 0 &&
                               reinterpret_cast<std::uintptr_t>(samples.memory.origin) % 8 == 0;
                           (is_forward ? forward_ : inverse_)
                               .launch(ceil_div(rows, schedule_.teams),
                                       {from.memory, to.memory, twiddles_, untangling_},
                                       {rows, from.item_stride * in_floats, in_stride,
                                        to.item_stride * out_floats, out_stride, moves_pairs},
                                       stream);
                         });
  }

  Problem problem_;
  Device device_;
  gpu::Limits limits_;
  GroupSchedule schedule_;
  Buffer twiddles_;
  Buffer untangling_;
  const gpu::Program& forward_;
  const gpu::Program& inverse_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Problem& problem, Device device) {
  gpu::Runtime& runtime = gpu::runtime_for(device);
  const std::string name = to_string(device);
  if (problem.is_double)
    fail(ErrorKind::unsupported_type, "{} cannot transform float64; expected float32 or complex64",
         name);
  require(problem.kind == Kind::complex || problem.kind == Kind::real,
          "{} has no cosine or sine transform", name);
  require(problem.norm == Norm::backward, "{} cannot take this norm; expected backward", name);
  for (const int axis : problem.axes) {
    require(axis == problem.shape.rank() - 1, "{} cannot transform axis {}; expected the last",
            name, axis);
  }
  require_gpu_length(problem.length(), name);
  return std::make_unique<GpuBackend>(problem, device, runtime);
}

}  // namespace twiddle::fft
