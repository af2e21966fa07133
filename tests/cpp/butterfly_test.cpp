#include "fft/butterfly.h"

#include "fft/root_table.h"
#include "reference.h"
#include "support.h"

namespace twiddle::fft {
namespace {

/// The plainest real type that the butterflies accept.
struct Real {
  double value;
  static Real constant(double value) { return {value}; }
};
Real operator+(Real a, Real b) { return {a.value + b.value}; }
Real operator-(Real a, Real b) { return {a.value - b.value}; }
Real operator*(Real a, Real b) { return {a.value * b.value}; }
Real mul_add(Real a, Real b, Real c) { return c + a * b; }
Real neg_mul_add(Real a, Real b, Real c) { return c - a * b; }
Real mul_sub(Real a, Real b, Real c) { return a * b - c; }
Real neg_mul_sub(Real a, Real b, Real c) { return Real{0} - c - a * b; }

Complex<Real> narrow(test::Exact z) {
  return {{static_cast<double>(z.real())}, {static_cast<double>(z.imag())}};
}

double distance(const Complex<Real>& a, test::Exact b) {
  return static_cast<double>(std::abs(test::Exact(a.re.value, a.im.value) - b));
}

template <int N>
void expect_dft() {
  const std::vector<double> parts = test::noise<double>(2 * N);
  std::vector<test::Exact> signal;
  Points<Real, N> points;
  for (int j = 0; j < N; ++j)
    points[j] = narrow(signal.emplace_back(parts[2 * j], parts[2 * j + 1]));
  const std::vector<test::Exact> expected = test::direct_dft(signal);
  points = dft<N, Real>(points);
  for (int k = 0; k < N; ++k) EXPECT_LT(distance(points[k], expected[k]), 1e-14) << N << " " << k;
}

TEST(Butterfly, MatchesTheDirectSum) {
  unroll<16>([](auto i) { expect_dft<i + 1>(); });
  expect_dft<20>();
  expect_dft<25>();
  expect_dft<32>();
}

TEST(Butterfly, UntanglesARealSignalAndTanglesItAgain) {
  for (const Index n : {2, 4, 6, 20, 50}) {
    const std::vector<double> samples = test::noise<double>(n);
    std::vector<test::Exact> pairs;
    for (Index j = 0; j < n; j += 2) pairs.emplace_back(samples[j], samples[j + 1]);
    const std::vector<test::Exact> z = test::direct_dft(pairs);
    const std::vector<test::Exact> x = test::direct_dft({samples.begin(), samples.end()});
    for (Index k = 0; k <= n / 4; ++k) {
      const auto [ratio, scale] = untangling_factor<double>(k, n);
      const test::Exact mirror = z[(n / 2 - k) % (n / 2)];
      const auto bins = untangle<Real>(narrow(z[k]), narrow(mirror), {{ratio}, {scale}});
      EXPECT_LT(distance(bins[0], x[k]) + distance(bins[1], x[n / 2 - k]), 1e-14);
      const auto back = untangle<Real>(bins[0], bins[1], {{-ratio}, {-scale}});
      EXPECT_LT(distance(back[0], z[k]) + distance(back[1], mirror), 1e-14);
    }
  }
}

template <class Wide>
void expect_correctly_rounded_roots() {
  for (const Index n : {3, 7, 400, 4099, 100000}) {
    const RootTable<double, Wide> table(n);
    for (Index k = 0; k < n; ++k) {
      const auto exact = std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n);
      const Root<double> root = unit_root<double, Wide>(k, n);
      ASSERT_LT(std::abs(root.re - exact.real()), 5.7e-17);
      ASSERT_LT(std::abs(root.im - exact.imag()), 5.7e-17);
      ASSERT_LT(std::abs(std::complex<long double>(table(k).re, table(k).im) - exact), 1e-16);
    }
  }
}

TEST(Roots, AreCorrectlyRoundedInEitherExtendedType) {
  if (std::is_same_v<Extended, DoubleDouble>) GTEST_SKIP() << "long double is no reference here";
  expect_correctly_rounded_roots<long double>();
  expect_correctly_rounded_roots<DoubleDouble>();
}

TEST(Roots, AreExactOnTheAxes) {
  EXPECT_EQ(unit_root<double>(100, 400).re, 0);
  EXPECT_EQ(unit_root<double>(100, 400).im, -1);
  EXPECT_EQ(unit_root<double>(600, 400).im, 0);
}

}  // namespace
}  // namespace twiddle::fft
