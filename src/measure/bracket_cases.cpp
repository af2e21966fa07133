#include <cmath>

#include "core/thread_count.h"
#include "measure/case.h"
#include "measure/reference.h"
#include "measure/timing.h"

namespace twiddle::measure {
namespace {

using Complex = std::complex<float>;
using Plane = std::vector<std::complex<double>>;

constexpr Index kMostElements = Index{1} << 26;

/// The last z plane of g[l, m].
Plane plane_of(const View<Complex>& g, Index l, Index m) {
  Plane plane;
  for (Index y = 0; y < g.shape()[2]; ++y) {
    for (Index x = 0; x < g.shape()[3]; ++x) plane.emplace_back(g(l, m, y, x, g.shape()[4] - 1));
  }
  return plane;
}

/// The relative L2 error of the state's last plane.
double rhs_error(const spectral::Grid& grid, const View<Complex>& g, const View<Complex>& rate) {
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
  double error = 0;
  double total = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    error += std::norm(actual[i] + bracket[i]);
    total += std::norm(bracket[i]);
  }
  return std::sqrt(error / total);
}

Trial prepare(const Shape& shape, const spectral::BracketOptions& options, Index seed,
              Device device) {
  const Stopwatch planning;
  const spectral::Bracket<Complex> bracket(shape, options, device);
  const double plan_ms = planning.ms();
  const Array<Complex> g(bracket.array_shape());
  fill_random(g, seed);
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
                return rhs_error({shape[2], shape[3], options}, g, to_device(rate, Device::cpu()));
              }};
}

/// Three 2-D transforms for each plane of g and two for phi's, at the usual 5 n log2 n, less what
/// the options skip.
double flops_of(const Shape& shape, const spectral::BracketOptions& options) {
  const auto points = static_cast<double>(shape[2] * shape[3]);
  const auto transforms = static_cast<double>((3 * shape[0] * shape[1] + 2) * shape[4]);
  return transforms * 5 * points * std::log2(points) *
         (options.real      ? 0.5
          : options.dealias ? 5.0 / 6
                            : 1);
}

}  // namespace

std::vector<Shape> bracket_shapes(const std::vector<Index>& sides,
                                  const std::vector<Index>& planes) {
  if (sides.empty() && planes.empty())
    return {{4, 8, 32, 32, 16}, {4, 8, 64, 64, 32}, {4, 16, 96, 96, 32}, {1, 1, 512, 512, 1}};
  std::vector<Shape> shapes;
  for (const Index n : given_or(sides, {64})) {
    for (const Index nz : given_or(planes, {32})) {
      if (n >= 4 && n <= kMostElements / 4 / nz / n) shapes.push_back({2, 2, n, n, nz});
    }
  }
  return shapes;
}

Row bracket_row(std::string kernel, const Shape& shape) {
  Row row;
  row.kernel = std::move(kernel);
  row.n_fft = shape[3];
  row.batch = shape[0] * shape[1] * shape[4];
  row.shape.emplace(shape.begin(), shape.end());
  row.dtype = "complex64";
  return row;
}

std::vector<Case> bracket_cases(const BenchOptions& options) {
  using Variant = std::pair<const char*, spectral::BracketOptions>;
  std::vector<Case> cases;
  for (const Shape& shape : bracket_shapes(options.n_fft, options.batch)) {
    for (const auto& [name, variant] :
         {Variant{"bracket", {}}, Variant{"bracket, dealias", {.dealias = true}},
          Variant{"bracket, real", {.real = true}}}) {
      const double traffic = variant.real ? 1 : variant.dealias ? 1 + 4.0 / 9 : 2;
      cases.push_back({.row = bracket_row(name, shape),
                       .flops = flops_of(shape, variant),
                       .bytes = traffic * sizeof(Complex) * static_cast<double>(shape.elements()),
                       .most_error = 1e-5,
                       .prepare = std::bind_front(prepare, shape, variant, options.seed)});
    }
  }
  return cases;
}

}  // namespace twiddle::measure
