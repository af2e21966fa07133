#include "core/check.h"
#include "core/parallel.h"
#include "spectral/term/gpu/plane_schedule.h"
#include "spectral/term/reference.h"
#include "spectral/term/state.h"

namespace twiddle::spectral::term {
namespace {

Shape halved(Shape shape) {
  shape[shape.rank() - 1] = shape.back() / 2 + 1;
  return shape;
}

Example burgers_example(Index n, Index batch) {
  return {"Burgers", burgers(), {{n}}, {halved({batch, n})}};
}

Example flux_example(Index n) {
  return {"2-D Navier-Stokes", flux_form(), {{n, n}}, {2, halved({n, n})}};
}

/// g is (species, Laguerre, Hermite, y, x, z), and j0 has no Hermite axis.
Example gyrokinetic_example(Index n, Index nz) {
  const Index rows = n / 2 + 1;
  return {"gyrokinetics",
          gyrokinetics(),
          {.shape = {n, n}, .axes = {-2, -3}},
          {{2, 4, 8, rows, n, nz}, {rows, n, nz}, {rows, n, nz}, {2, 4, 1, rows, n, nz}}};
}

/// The last item of an array, as `reference_term` has it.
template <class T>
Exact last_item(const Problem& problem, const View<T>& array) {
  Shape shape;
  Strides strides;
  const T* first = array.data();
  for (int position = -array.rank(); position < 0; ++position) {
    if (problem.axis_at(position) < 0)
      first += (extent_at(array.shape(), position) - 1) * stride_at(array, position);
  }
  for (const Axis& axis : problem.axes) {
    shape.push_back(axis.modes());
    strides.push_back(stride_at(array, axis.position));
  }
  const Array<T> dense =
      to_device(View<const T>(first, shape, strides, array.device()), Device::cpu());
  return {dense.data(), dense.data() + dense.size()};
}

template <class T>
Problem problem_of(const Example& example) {
  return Problem::of(example.grid, formula_of(example.equation.results, {}),
                     std::is_same_v<T, double>);
}

template <class T>
op::Trial prepare_term(const Example& example, Index seed, Device device) {
  using Complex = std::complex<T>;
  const Problem problem = problem_of<T>(example);
  std::vector<Buffer> memory;
  std::vector<Input> inputs;
  std::vector<Exact> exact;
  const auto add = [&](const auto& values) {
    const auto there = to_device(values, device);
    memory.push_back(there.buffer());
    inputs.emplace_back(there);
    exact.push_back(last_item(problem, values));
  };
  for (const Shape& shape : example.inputs) {
    const Index own = seed + std::ssize(inputs);
    problem.stages.fields[inputs.size()] ? add(op::random_array<Complex>(shape, own))
                                         : add(op::random_array<T>(shape, own));
  }
  std::vector<Array<Complex>> results(problem.formula.results.size());
  for (Array<Complex>& result : results) result = Array<Complex>(example.inputs[0], device);
  const std::vector<UntypedView> outs(results.begin(), results.end());

  const Stopwatch planning;
  const Term<Complex> term(example.grid, example.equation.results, {}, device);
  const auto workspace = std::make_shared<Workspace>(term.workspace_bytes(inputs, outs), device);
  return {.plan_ms = planning.ms(),
          .run =
              [=, kept = memory](int threads) {
                if (const Index bytes = term.workspace_bytes(inputs, outs, {}, threads);
                    bytes > workspace->bytes())
                  *workspace = Workspace(bytes, device);
                term.run(inputs, outs, {}, {.threads = threads, .workspace = workspace.get()});
              },
          .error =
              [=] {
                op::RelativeError error;
                for (std::size_t o = 0; const Exact& expected : reference_term(problem, exact)) {
                  const Exact actual = last_item(problem, results[o++]);
                  for (std::size_t i = 0; i < actual.size(); ++i) error.add(actual[i], expected[i]);
                }
                return error.value();
              }};
}

}  // namespace

Example navier_stokes_example(const Shape& shape) {
  return {"3-D Navier-Stokes", navier_stokes(), {shape}, {3, halved(shape)}};
}

template <class T>
op::Case term_case(const Example& example, Index seed) {
  const Shape& shape = example.inputs[0];
  const Problem problem = problem_of<T>(example);
  const Work work = work_of(problem, shape);
  double modes = 1;
  for (const Axis& axis : problem.axes) modes *= static_cast<double>(axis.modes());
  return {.label = {"term, " + example.name,
                    {},
                    example.grid.shape[0],
                    static_cast<Index>(elements_of(shape) / modes),
                    op::extents_of(shape),
                    work.dtype},
          .flops = work.flops,
          .bytes = work.bytes,
          .most_error = std::is_same_v<T, double> ? 1e-13 : 1e-5,
          .prepare = std::bind_front(prepare_term<T>, example, seed)};
}

template op::Case term_case<float>(const Example&, Index);
template op::Case term_case<double>(const Example&, Index);

namespace {

std::vector<op::Case> term_cases(const op::Sizes& sizes) {
  constexpr double kMostPoints = 1 << 24;
  std::vector<Example> examples;
  if (sizes.n_fft.empty() && sizes.batch.empty()) {
    examples = {burgers_example(1024, 256),
                flux_example(256),
                flux_example(1024),
                navier_stokes_example({64, 64, 64}),
                navier_stokes_example({128, 128, 128}),
                gyrokinetic_example(32, 32)};
  } else {
    for (const Index n : sizes.n_fft_or({64})) {
      const auto fits = [&](const Shape& shape) {
        return n >= 4 && elements_of(shape) <= kMostPoints;
      };
      if (fits({n, n})) examples.push_back(flux_example(n));
      if (fits({n, n, n})) examples.push_back(navier_stokes_example({n, n, n}));
      for (const Index batch : sizes.batch_or({32})) {
        if (fits({n, batch})) examples.push_back(burgers_example(n, batch));
        if (fits({64, n, n, batch})) examples.push_back(gyrokinetic_example(n, batch));
      }
    }
  }
  std::vector<op::Case> cases;
  cases.reserve(examples.size());
  for (const Example& example : examples) cases.push_back(term_case<float>(example, sizes.seed));
  return cases;
}

template <class T>
op::Sweep term_sweep() {
  return op::sweep<Index>({16, 64, 256, 1024}, [](Index n) {
    op::Case made = term_case<T>(flux_example(n), 0);
    made.label.kernel = "term";
    return made;
  });
}

/// Two-dimensional Navier-Stokes, with many planes if it is strided: fused, and then stage by
/// stage.
op::Kernels term_kernels(const op::KernelRequest& asked) {
  require_in_range("--n-fft", asked.n_fft, 2, Index{1} << 12);
  Example example = flux_example(asked.n_fft);
  example.grid.axes = {-3, -2};
  Shape shape = example.inputs[0];
  shape.push_back(asked.is_strided ? 8 : 1);
  const Problem problem =
      asked.is_double ? problem_of<double>(example) : problem_of<float>(example);
  const UntypedView array(nullptr, Layout(shape), asked.is_double ? 16 : 8, Device::cpu());
  const std::vector<Input> inputs(2, {array, true});
  const Request request{inputs, {&array, 1}, {}, {}, shape};
  op::Kernels kernels;
  if (const std::optional<PlaneSchedule> fused =
          make_plane_schedule(problem, request, asked.limits())) {
    for (const PlaneTask& task : fused->tasks) {
      for (const SweepSchedule& sweep : task.sweeps)
        kernels.push_back(make_sweep_kernel(problem, request, *fused, task, sweep));
    }
  }
  for (const Launch& launch : make_schedule(problem, request).launches) {
    if (const auto* stage = std::get_if<Stage>(&launch.work)) {
      kernels.push_back(make_stage_kernel(problem, request, *stage));
      continue;
    }
    const Pass& pass = std::get<Pass>(launch.work);
    std::ranges::move(
        make_line_kernels(make_line_schedule(line_problem(problem, pass), asked.limits()),
                          along_axis(problem.axes[pass.axis], pass.is_inverse)),
        std::back_inserter(kernels));
  }
  return kernels;
}

}  // namespace
}  // namespace twiddle::spectral::term

namespace twiddle::op {

template <>
Operation describe<struct Term>() {
  using spectral::term::term_sweep;
  return {.name = "term",
          .cases = spectral::term::term_cases,
          .sweeps = [] { return std::vector{term_sweep<float>(), term_sweep<double>()}; },
          .gpu_jobs = {{"term", spectral::term::term_kernels}}};
}

}  // namespace twiddle::op
