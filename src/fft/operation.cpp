#include "op/operation.h"

#include <cmath>

#include "core/check.h"
#include "core/integer.h"
#include "fft/gpu/plane_kernel.h"
#include "fft/reference.h"
#include "twiddle/fft.h"

namespace twiddle::fft {
namespace {

template <class T>
using RealOf = decltype(std::real(T()));
using Exact = std::complex<double>;

/// Enough rows that the error of short transforms is a steady figure.
constexpr Index kCheckedPoints = 4096;

/// The relative L2 error of the batch's last rows. Whichever way the transform went, the float64
/// spectrum of its signal must be its spectrum.
template <class T, class Bin>
double fft_error(const View<T>& signals, const View<Bin>& spectra) {
  const Index rows = signals.shape()[0];
  const Index length = signals.shape()[1];
  op::RelativeError error;
  for (Index row = std::max<Index>(0, rows - 1 - kCheckedPoints / length); row < rows; ++row) {
    const std::vector<Exact> exact =
        reference_dft(std::vector<Exact>(&signals(row, 0), &signals(row, 0) + length));
    for (Index k = 0; k < spectra.shape()[1]; ++k) error.add(spectra(row, k), exact[k]);
  }
  return error.value();
}

template <class T>
op::Trial prepare_fft(const Shape& shape, bool is_forward, Index seed, Device device) {
  using Real = RealOf<T>;
  using Bin = std::complex<Real>;
  const Stopwatch planning;
  const Plan<T> plan(shape, {-1}, device);
  const double plan_ms = planning.ms();
  const Array<T> random = op::random_array<T>(shape, seed);
  const Array<T> signals = to_device(random, device);
  const Array<Bin> spectra = plan.forward(signals);
  // The side to be written starts as zeros, so that a kernel which writes nothing fails.
  if (is_forward) {
    const Bin zero = 0;
    copy(View<const Bin>(&zero, spectra.shape(), {0, 0}), spectra);
  } else {
    const T zero = 0;
    copy(View<const T>(&zero, shape, {0, 0}), signals);
  }
  return {.plan_ms = plan_ms,
          .run =
              [=](int threads) {
                is_forward ? plan.forward(signals, spectra, {.threads = threads})
                           : plan.inverse(spectra, signals, {.threads = threads});
              },
          .error =
              [=] {
                return fft_error<T, Bin>(to_device(signals, Device::cpu()),
                                         to_device(spectra, Device::cpu()));
              }};
}

template <class T>
op::Case fft_case(Index batch, Index length, bool is_forward, Index seed) {
  constexpr bool kReal = std::is_floating_point_v<T>;
  constexpr bool kDouble = std::is_same_v<RealOf<T>, double>;
  const double points = static_cast<double>(batch) * static_cast<double>(length);
  return {.label = {"fft",
                    is_forward ? "forward" : "inverse",
                    length,
                    batch,
                    {{batch, length}},
                    dtype_name(kDouble, !kReal)},
          .flops = (kReal ? 2.5 : 5) * points * std::log2(length),
          .bytes = 2 * points * sizeof(T),
          // In double, the reference errs as much as the kernel.
          .most_error = (kDouble ? 2e-15 : 3e-7) * (largest_factor(length) <= 13 ? 1 : 2),
          .prepare = std::bind_front(prepare_fft<T>, Shape{batch, length}, is_forward, seed)};
}

std::vector<op::Case> fft_cases(const op::Sizes& sizes) {
  std::vector<op::Case> cases;
  const auto add = [&](Index batch, Index length) {
    for (const bool is_forward : {true, false}) {
      if (!is_forward && sizes.forward_only) continue;
      cases.push_back(fft_case<std::complex<float>>(batch, length, is_forward, sizes.seed));
      cases.push_back(fft_case<float>(batch, length, is_forward, sizes.seed));
    }
  };
  for (const Index length : sizes.n_fft_or({16, 64, 400, 1009, 1024, 4096})) {
    for (const Index batch : sizes.batch_or({64})) add(batch, length);
  }
  if (sizes.n_fft.empty() && sizes.batch.empty()) add(1, Index{1} << 20);
  return cases;
}

template <class T>
op::Sweep fft_sweep() {
  return op::sweep<Shape>(
      {{1, 256}, {16, 1024}, {256, 1024}, {4096, 1024}},
      [](const Shape& shape) { return fft_case<T>(shape[0], shape[1], /*is_forward=*/true, 0); });
}

std::vector<op::Sweep> fft_sweeps() {
  return {fft_sweep<std::complex<float>>(), fft_sweep<float>(), fft_sweep<std::complex<double>>(),
          fft_sweep<double>()};
}

template <Kind kKind, Direction kDirection = Direction::forward>
op::Kernels transform_kernels(const op::KernelRequest& request) {
  const LineProblem lines =
      lines_for(kKind, 2, request.n_fft, request.is_double, request.is_strided);
  return make_line_kernels(make_line_schedule(lines, request.limits()),
                           axis_use(kKind, request.n_fft, kDirection));
}

/// Of square planes: complex, and real in both directions.
op::Kernels plane_kernels(const op::KernelRequest& request) {
  op::Kernels kernels;
  for (const auto& [kind, direction] : {std::pair(Kind::complex, Direction::forward),
                                        {Kind::real, Direction::forward},
                                        {Kind::real, Direction::inverse}}) {
    if (const auto schedule = make_plane_schedule(kind, request.n_fft, request.n_fft,
                                                  request.is_double, request.limits()))
      kernels.push_back(make_plane_kernel(*schedule, direction));
  }
  require(!kernels.empty(), "--n-fft is {}; expected a plane that fits shared memory",
          request.n_fft);
  return kernels;
}

}  // namespace
}  // namespace twiddle::fft

namespace twiddle::op {

template <>
Operation describe<struct Fft>() {
  using enum fft::Kind;
  return {.name = "fft",
          .cases = fft::fft_cases,
          .sweeps = fft::fft_sweeps,
          .gpu_jobs = {{"fft2", fft::plane_kernels},
                       {"fft", fft::transform_kernels<complex>},
                       {"ifft", fft::transform_kernels<complex>},
                       {"rfft", fft::transform_kernels<real>},
                       {"irfft", fft::transform_kernels<real, fft::Direction::inverse>},
                       {"dct", fft::transform_kernels<cosine>}}};
}

}  // namespace twiddle::op
