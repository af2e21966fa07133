// Every candidate that the planner has, since any may win when it is timed.
#include <cmath>
#include <map>
#include <set>

#include "core/memory.h"
#include "fft/cpu/planner.h"
#include "reference.h"
#include "support.h"
#include "twiddle/convolution.h"

namespace twiddle::fft {
namespace {

/// Both directions of each candidate along the middle axis, against the direct sum.
template <class T>
void expect_every_candidate_accurate(const Shape& shape, std::set<std::string>& schedules) {
  using Real = decltype(std::real(T()));
  using Bin = std::complex<Real>;
  const AxisProblem problem = AxisProblem::of(shape, 1, std::is_floating_point_v<T>);
  const double limit = sizeof(Real) == 4 ? 3e-7 : 6e-16;
  const std::vector<T> values = test::noise<T>(shape.elements());
  const View<const T> signals(values.data(), shape);
  std::vector<test::Exact> last(shape[1]);
  for (Index j = 0; j < shape[1]; ++j) last[j] = signals(shape[0] - 1, j, shape[2] - 1);
  const std::vector<test::Exact> exact = test::direct_dft(last);

  for (const Candidate& candidate : fourier_candidates<Real>(problem)) {
    const auto transform = candidate.make();
    const auto scratch = allocate_host(transform->scratch_bytes(2));
    const Array<Bin> bins({shape[0], problem.bins(), shape[2]});
    const Array<T> back(shape);
    transform->run({Direction::forward, 1, signals, bins, 2, scratch.get()});
    transform->run({Direction::inverse, 1.0 / shape[1], bins, back, 2, scratch.get()});

    std::array<long double, 2> errors{};
    std::array<long double, 2> sizes{};
    for (Index k = 0; k < problem.bins(); ++k) {
      errors[0] += std::norm(test::Exact(bins(shape[0] - 1, k, shape[2] - 1)) - exact[k]);
      sizes[0] += std::norm(exact[k]);
    }
    for (Index i = 0; i < back.size(); ++i) {
      errors[1] += std::norm(test::Exact(back.data()[i]) - test::Exact(values[i]));
      sizes[1] += std::norm(values[i]);
    }
    EXPECT_LE(std::sqrt(errors[0] / sizes[0]), limit) << transform->describe();
    EXPECT_LE(std::sqrt(errors[1] / sizes[1]), std::sqrt(2) * limit) << transform->describe();
    schedules.insert(transform->describe());
  }
}

TEST(FftMethods, AllAgreeWithTheDirectSum) {
  std::vector<Shape> shapes = {{2, 7, 37}, {1, 16, 3}, {2, 64, 67}, {1, 1024, 20}, {1, 360, 150}};
  for (Index length = 4; length <= 4096; length *= 2) shapes.push_back({3, length, 1});
  for (const Index radix : {3, 5, 6, 7, 9, 10, 11, 12, 13, 15, 20, 25}) {
    shapes.push_back({2, 32 * radix, 1});
    shapes.push_back({1, radix * radix, 9});
  }
  std::set<std::string> schedules;
  for (const Shape& shape : shapes) {
    expect_every_candidate_accurate<float>(shape, schedules);
    expect_every_candidate_accurate<double>(shape, schedules);
    expect_every_candidate_accurate<std::complex<float>>(shape, schedules);
    expect_every_candidate_accurate<std::complex<double>>(shape, schedules);
  }
  for (const char* method : {"per tile", "in registers", "along each", "down", "four-step"}) {
    EXPECT_TRUE(std::ranges::any_of(schedules, [&](const std::string& schedule) {
      return schedule.find(method) != std::string::npos;
    })) << method;
  }
}

TEST(FftMethods, OneThatIsTimedGivesTheSameTransform) {
  for (const Shape& shape : {Shape{5, 96}, Shape{3, 40, 12}, Shape{0, 8}}) {
    const std::vector<double> values = test::noise<double>(shape.elements());
    const auto spectrum = [&](Planning planning) {
      const Plan<double> plan(shape, {1}, {}, Norm::ortho, planning);
      return test::values_of(plan.forward({values.data(), shape}));
    };
    const auto measured = spectrum(Planning::measure);
    for (std::size_t k = 0; const auto bin : spectrum(Planning::estimate))
      EXPECT_LT(std::abs(measured[k++] - bin), 1e-14);
  }
}

TEST(FftMethods, ConvolutionMatchesTheDirectSum) {
  // Lines in pairs of samples, and images with an odd and an even number of blocks.
  for (const auto& [a, b] :
       {std::pair<Shape, Shape>{{1, 9000}, {1, 33}}, {{70, 90}, {3, 5}}, {{150, 64}, {9, 2}}}) {
    const std::vector<double> signal = test::noise<double>(a.elements());
    const std::vector<double> kernel = test::noise<double>(b.elements());
    const Convolution<double> plan(a, b);
    const Array<double> out(plan.output_shape());
    plan.run({signal.data(), a}, {kernel.data(), b}, out);
    for (Index i = 0; i < a.elements(); ++i) {
      for (Index j = 0; j < b.elements(); ++j)
        out(i / a[1] + j / b[1], i % a[1] + j % b[1]) -= signal[i] * kernel[j];
    }
    for (const double error : test::values_of(out))
      ASSERT_LT(std::abs(error), 1e-14) << plan.schedule();
  }
}

TEST(FftMethods, TheShortPathRefusesWhatTheLongOneDoes) {
  const Plan<std::complex<float>> plan({64});
  const Array<std::complex<float>> memory({128});
  std::fill_n(memory.data(), 128, 1);
  const auto at = [&](Index first, Index count = 64) {
    return View<std::complex<float>>(memory.data() + first, Shape{count});
  };
  Workspace none(0);
  EXPECT_TRUE(test::refuses([&] { plan.forward(at(0), at(63)); }, "overlaps"));
  EXPECT_TRUE(test::refuses([&] { plan.inverse(at(63), at(0)); }, "overlaps"));
  EXPECT_TRUE(test::refuses([&] { plan.forward(at(0, 32), at(64)); }, "has shape (32,)"));
  EXPECT_TRUE(test::refuses([&] { plan.forward(at(0), at(64, 32)); }, "has shape (32,)"));
  EXPECT_TRUE(test::refuses([&] { plan.forward(at(0), at(64), {.threads = -1}); }, "threads"));
  EXPECT_TRUE(
      test::refuses([&] { plan.forward(at(0), at(64), {.workspace = &none}); }, "workspace"));
  plan.forward(at(0), at(64));
  EXPECT_EQ(memory(64), std::complex<float>(64));
}

TEST(Convolution, GivesEachModeAndAllocatesNothingWithAWorkspace) {
  const std::vector<double> a = {1, 2, 3, 4};
  const std::vector<double> b = {1, 0, -1, 2, 1, 0};
  const std::map<Mode, std::vector<double>> expected = {
      {Mode::full, {1, 2, 2, 2, -3, -4, 2, 5, 8, 11, 4, 0}},
      {Mode::same, {2, 2, 2, -3}},
      {Mode::valid, {2, 2, 8, 11}}};
  for (const auto& [mode, values] : expected) {
    const Convolution<double> plan({1, 4}, {2, 3}, mode, {-1});
    const Array<double> out(plan.output_shape());
    Workspace workspace(plan.workspace_bytes());
    const Index before = test::allocations();
    plan.run({a.data(), {1, 4}}, {b.data(), {2, 3}}, out, {.workspace = &workspace});
    EXPECT_EQ(test::allocations(), before);
    ASSERT_EQ(out.size(), std::ssize(values));
    for (Index i = 0; i < out.size(); ++i) EXPECT_NEAR(out.data()[i], values[i], 1e-14);
  }
  EXPECT_TRUE(test::refuses([] { Convolution<float>({2, 5}, {3, 4}, Mode::valid); }, "as large"));
  EXPECT_TRUE(
      test::refuses([] { Convolution<float>({2, 5}, {3, 4}, Mode::full, {1}); }, "broadcast"));
}

}  // namespace
}  // namespace twiddle::fft
