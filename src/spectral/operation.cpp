#include <cmath>

#include "core/check.h"
#include "core/parallel.h"
#include "spectral/bracket_state.h"
#include "spectral/gpu/kernels.h"
#include "spectral/reference.h"

namespace twiddle::spectral {
namespace {

using Plane = std::vector<std::complex<double>>;

constexpr Index kMostElements = Index{1} << 26;

/// The last z plane of g[l, m].
template <class Complex>
Plane plane_of(const View<Complex>& g, Index l, Index m) {
  Plane plane;
  for (Index y = 0; y < g.shape()[2]; ++y) {
    for (Index x = 0; x < g.shape()[3]; ++x) plane.emplace_back(g(l, m, y, x, g.shape()[4] - 1));
  }
  return plane;
}

/// The relative L2 error of the state's last plane.
template <class Complex>
double rhs_error(const BracketGrid& grid, const View<Complex>& g, const View<Complex>& rate) {
  const Index nl = g.shape()[0];
  const Index nm = g.shape()[1];
  Plane phi(grid.y.modes * grid.x.points);
  for (Index l = 0; l < nl; ++l) {
    const Plane term = plane_of(g, l, 0);
    for (Index i = 1; i < std::ssize(phi); ++i) {
      phi[i] += term[i] / (1 + std::pow(grid.y.wave_number(i / grid.x.points), 2) +
                           std::pow(grid.x.wave_number(i % grid.x.points), 2));
    }
  }
  const Plane bracket = reference_bracket(grid, phi, plane_of(g, nl - 1, nm - 1));
  const Plane actual = plane_of(rate, nl - 1, nm - 1);
  op::RelativeError error;
  for (std::size_t i = 0; i < actual.size(); ++i) error.add(actual[i], -bracket[i]);
  return error.value();
}

template <class Complex>
op::Trial prepare_bracket(const Shape& shape, const BracketOptions& options, Index seed,
                          Device device) {
  const Stopwatch planning;
  const Bracket<Complex> bracket(shape, options, device);
  const double plan_ms = planning.ms();
  const Array<Complex> g = op::random_array<Complex>(bracket.array_shape(), seed);
  const Array<Complex> source = device.is_cpu() ? g : to_device(g, device);
  const Array<Complex> rate(g.shape(), device);
  const auto workspace = std::make_shared<Workspace>(bracket.workspace_bytes(kMaxThreads), device);
  return {.plan_ms = plan_ms,
          .run =
              [=](int threads) {
                bracket.rhs(source, rate, {.threads = threads, .workspace = workspace.get()});
              },
          .error =
              [=] {
                return rhs_error<Complex>({shape[2], shape[3], options}, g,
                                          to_device(rate, Device::cpu()));
              }};
}

}  // namespace

std::vector<Shape> bracket_shapes(const op::Sizes& sizes) {
  if (sizes.n_fft.empty() && sizes.batch.empty())
    return {{4, 8, 32, 32, 16}, {4, 8, 64, 64, 32}, {4, 16, 96, 96, 32}, {1, 1, 512, 512, 1}};
  std::vector<Shape> shapes;
  for (const Index n : sizes.n_fft_or({64})) {
    for (const Index nz : sizes.batch_or({32})) {
      if (n >= 4 && n <= kMostElements / 4 / nz / n) shapes.push_back({2, 2, n, n, nz});
    }
  }
  return shapes;
}

template <class T>
op::Case bracket_case(const Shape& shape, const BracketOptions& options, Index seed) {
  const Work work = bracket_work({shape, std::is_same_v<T, double>, options});
  const double traffic = options.real ? 1 : options.dealias ? 1 + 4.0 / 9 : 2;
  return {.label = {std::string(work.kernel),
                    {},
                    shape[3],
                    shape[0] * shape[1] * shape[4],
                    op::extents_of(shape),
                    work.dtype},
          .flops = work.flops,
          .bytes = traffic * 2 * sizeof(T) * elements_of(shape),
          .most_error = std::is_same_v<T, double> ? 1e-13 : 1e-5,
          .prepare = std::bind_front(prepare_bracket<std::complex<T>>, shape, options, seed)};
}

template op::Case bracket_case<float>(const Shape&, const BracketOptions&, Index);

namespace {

std::vector<op::Case> bracket_cases(const op::Sizes& sizes) {
  std::vector<op::Case> cases;
  for (const Shape& shape : bracket_shapes(sizes)) {
    for (const auto& variant : {BracketOptions{}, {.dealias = true}, {.real = true}})
      cases.push_back(bracket_case<float>(shape, variant, sizes.seed));
  }
  return cases;
}

template <class T>
op::Sweep bracket_sweep() {
  return op::sweep<Shape>(
      {{1, 1, 16, 16, 1}, {2, 2, 32, 32, 8}, {2, 4, 64, 64, 16}, {4, 8, 64, 64, 32}},
      [](const Shape& shape) { return bracket_case<T>(shape, {}, 0); });
}

/// For a square grid, with many planes if it is strided.
template <bool kIsReal>
op::Kernels bracket_kernels(const op::KernelRequest& request) {
  require_in_range("--n-fft", request.n_fft, 2, Index{1} << 24);
  const Problem problem{{request.n_fft, request.n_fft, request.is_strided ? 8 : 1},
                        request.is_double,
                        {.real = kIsReal}};
  const BracketGrid grid = problem.grid();
  const GpuSchedule schedule = make_gpu_schedule(problem, request.limits());
  op::Kernels kernels = {make_field_kernel(request.is_double),
                         make_largest_kernel(kIsReal, request.is_double)};
  if (schedule.resident) {
    std::ranges::move(make_plane_kernels(grid, *schedule.resident), std::back_inserter(kernels));
    return kernels;
  }
  const auto add = [&](const fft::LineProblem& lines, const fft::Use& use) {
    std::ranges::move(make_line_kernels(make_line_schedule(lines, request.limits()), use),
                      std::back_inserter(kernels));
  };
  add(schedule.rows, rows_back(grid));
  add(schedule.columns, columns_back(grid));
  if (schedule.fused_columns) {
    kernels.push_back(make_fused_columns_kernel(grid, *schedule.fused_columns, request.is_double));
  } else {
    add(schedule.columns, columns_forward(grid));
  }
  add(schedule.rows, rows_forward(grid));
  return kernels;
}

}  // namespace
}  // namespace twiddle::spectral

namespace twiddle::op {

template <>
Operation describe<struct Bracket>() {
  return {.name = "bracket",
          .cases = spectral::bracket_cases,
          .sweeps =
              [] {
                return std::vector{spectral::bracket_sweep<float>(),
                                   spectral::bracket_sweep<double>()};
              },
          .gpu_jobs = {{"bracket", spectral::bracket_kernels<false>},
                       {"real-bracket", spectral::bracket_kernels<true>}}};
}

}  // namespace twiddle::op
