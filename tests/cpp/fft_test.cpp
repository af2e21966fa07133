#include "twiddle/fft.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <thread>

#include "core/integer.h"
#include "devices.h"
#include "reference.h"
#include "support.h"

namespace twiddle::fft {
namespace {

using test::Exact;
using test::noise;
using test::refuses;
using test::same_bits;
using test::values_of;
using Complex64 = std::complex<float>;

bool is_smooth(Index length) { return largest_factor(length) <= 13; }

/// The documented limit on the relative L2 error.
template <class T>
double error_limit(Index length) {
  return (sizeof(typename Plan<T>::Bin) == 8 ? 3e-7 : 6e-16) * (is_smooth(length) ? 1 : 2);
}

struct Distance {
  long double error = 0;
  long double size = 0;

  void add(Exact actual, Exact expected) {
    error += std::norm(actual - expected);
    size += std::norm(expected);
  }
  double relative() const { return static_cast<double>(std::sqrt(error / size)); }
};

/// Both directions against the direct sum. By default the rows leave a tile or a group ragged.
template <class T>
void expect_accurate(Index length, Device device, std::optional<Index> few_rows = {}) {
  using Bin = typename Plan<T>::Bin;
  const Index rows = few_rows.value_or(length <= 64 ? 263 : 19);
  const Index row_step = few_rows || length <= 64 ? 1 : length <= 1024 ? 9 : 18;
  const Plan<T> plan({rows, length}, {-1}, device);
  const Index bins = plan.spectrum_shape().back();
  const std::vector<T> signals = noise<T>(rows * length);
  const std::vector<Bin> spectra = noise<Bin>(rows * bins, 2);
  const Array<Bin> forward = plan.forward({signals.data(), plan.shape()});
  const Array<T> inverse = plan.inverse({spectra.data(), plan.spectrum_shape()});

  Distance forward_error;
  Distance inverse_error;
  for (Index row = 0; row < rows; row += row_step) {
    const std::vector<Exact> expected =
        test::direct_dft({&signals[row * length], &signals[row * length] + length});
    for (Index k = 0; k < bins; ++k) forward_error.add(Exact(forward(row, k)), expected[k]);

    std::vector<Exact> conjugate(length);
    for (Index k = 0; k < length; ++k) {
      conjugate[k] =
          k < bins ? std::conj(spectra[row * bins + k]) : spectra[row * bins + length - k];
    }
    const std::vector<Exact> back = test::direct_dft(conjugate);
    for (Index j = 0; j < length; ++j) {
      const Exact sample = std::is_floating_point_v<T> ? back[j].real() : std::conj(back[j]);
      inverse_error.add(Exact(inverse(row, j)), sample / static_cast<long double>(length));
    }
  }
  EXPECT_LE(forward_error.relative(), error_limit<T>(length)) << "forward, length " << length;
  EXPECT_LE(inverse_error.relative(), error_limit<T>(length)) << "inverse, length " << length;
}

/// Every radix and every kind of pass. TWIDDLE_TEST_ALL_LENGTHS asks for every smooth length.
std::vector<Index> lengths() {
  if (!environment("TWIDDLE_TEST_ALL_LENGTHS")) {
    return {1, 2, 3, 8, 14, 25, 60, 64, 143, 256, 360, 400, 1000, 1536, 2187, 4095, 4096};
  }
  std::vector<Index> all;
  for (Index length = 1; length <= 4096; ++length) {
    if (is_smooth(length)) all.push_back(length);
  }
  return all;
}

using FftOn = testing::TestWithParam<Device>;
INSTANTIATE_TEST_SUITE_P(Devices, FftOn, testing::ValuesIn(test::devices()));

TEST_P(FftOn, ComplexMatchesTheDirectSum) {
  // WebGPU's software adapter takes a second to compile each.
  const bool is_slow = GetParam().kind == DeviceKind::webgpu;
  for (const Index length : is_slow ? test::sample(lengths(), GetParam()) : lengths())
    expect_accurate<Complex64>(length, GetParam());
}

TEST_P(FftOn, RealMatchesTheDirectSum) {
  for (const Index length : test::sample(lengths(), GetParam()))
    expect_accurate<float>(length, GetParam());
}

TEST(Fft, TakesRealPrimesInHalfTheWork) {
  // Half of each, less one, is even, odd, has 17 as a factor, and needs padding.
  for (const Index prime : {37, 127, 137, 1009, 167, 1019}) {
    EXPECT_NE(Plan<float>({64, prime}).schedule().find("Rader's method through"),
              std::string::npos);
    expect_accurate<float>(prime, Device::cpu());
    expect_accurate<double>(prime, Device::cpu());
  }
}

TEST_P(FftOn, TakesLargePrimeFactorsAndLinesLongerThanAGroup) {
  for (const Index length : test::sample<Index>({17, 2 * 127, 1009, 5000}, GetParam())) {
    expect_accurate<Complex64>(length, GetParam());
    expect_accurate<float>(length, GetParam());
  }
}

TEST_P(FftOn, MatchesTheDirectSumInDoublePrecision) {
  if (!test::has_double(GetParam())) GTEST_SKIP() << "the device has no float64";
  for (const Index length : {1, 25, 2 * 37, 360, 4096}) {
    expect_accurate<std::complex<double>>(length, GetParam());
    expect_accurate<double>(length, GetParam());
  }
}

/// Calls `body(T())` for each precision that the device has.
template <class Body>
void for_precisions(Device device, const Body& body) {
  body(float());
  if (test::has_double(device)) body(double());
}

TEST_P(FftOn, IgnoresTheImaginaryPartsOfDcAndNyquist) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const Plan<float> plan({4}, {-1}, GetParam());
  const std::vector<float> expected = {2, -1, 0, 0};
  EXPECT_EQ(values_of(plan.inverse(std::vector<Complex64>{{1, 5}, {2, 1}, {3, 7}})), expected);
  EXPECT_EQ(values_of(plan.inverse(std::vector<Complex64>{{1, kNan}, {2, 1}, {3, kNan}})),
            expected);
}

TEST_P(FftOn, KeepsANanToItsRow) {
  const Plan<Complex64> plan({5, 60}, {-1}, GetParam());
  std::vector<Complex64> signals = noise<Complex64>(300);
  const Array<Complex64> clean = plan.forward({signals.data(), {5, 60}});
  signals[2 * 60 + 7] = std::numeric_limits<float>::quiet_NaN();
  const Array<Complex64> spectra = plan.forward({signals.data(), {5, 60}});
  for (Index i = 0; i < 300; ++i) EXPECT_EQ(spectra.data()[i] == clean.data()[i], i / 60 != 2);
}

TEST_P(FftOn, RunsInPlaceOnItsDevice) {
  for (const Index length : {8, 256}) {
    const Plan<Complex64> plan({37, length}, {-1}, GetParam());
    const std::vector<Complex64> signals = noise<Complex64>(37 * length);
    const View<const Complex64> on_host(signals.data(), plan.shape());
    const Array<Complex64> data = to_device(on_host, GetParam());
    plan.forward(data, data);
    EXPECT_TRUE(same_bits(values_of(data), values_of(plan.forward(on_host))));
    EXPECT_TRUE(refuses(
        [&] { plan.forward(data, {data.data(), plan.shape(), {1, 37}, GetParam()}); }, "overlaps"));
  }
}

TEST_P(FftOn, TakesAnyStridesOnItsDevice) {
  const Plan<float> plan({2, 3, 64}, {-1}, GetParam());
  const std::vector<float> values = noise(2000);
  const Array<float> memory = to_device(View<const float>(values), GetParam());
  // Dense but misaligned; odd rows; every other sample; backwards; broadcast; axes swapped.
  for (const Strides& strides :
       {Strides{192, 64, 1}, {301, 65, 1}, {500, 128, 2}, {-192, -64, -1}, {0, 64, 1}, {1, 2, 6}}) {
    const View<float> samples(memory.data() + 501, plan.shape(), strides, GetParam());
    const Array<float> dense = to_device(samples, Device::cpu());
    const Array<Complex64> spectrum = plan.forward(samples);
    EXPECT_EQ(spectrum.device(), GetParam());
    EXPECT_TRUE(same_bits(values_of(spectrum), values_of(plan.forward(dense))))
        << to_string(strides);
    if (strides[0] == 0) continue;

    std::vector<float> expected = values_of(memory);
    copy(plan.inverse(to_device(spectrum, Device::cpu())),
         View<float>(&expected[501], plan.shape(), strides));
    plan.inverse(spectrum, samples);
    EXPECT_TRUE(same_bits(values_of(memory), expected)) << to_string(strides);
  }
}

TEST_P(FftOn, RunsOnManyThreadsAtOnce) {
  const Plan<Complex64> plan({9, 64}, {-1}, GetParam());
  std::vector<std::jthread> callers;
  for (unsigned seed = 0; seed < 4; ++seed) {
    const std::vector<Complex64> signals = noise<Complex64>(9 * 64, seed);
    const std::vector<Complex64> expected = values_of(plan.forward({signals.data(), plan.shape()}));
    callers.emplace_back([=] {
      for (int i = 0; i < 5; ++i)
        EXPECT_TRUE(same_bits(values_of(plan.forward({signals.data(), plan.shape()})), expected));
    });
  }
}

TEST_P(FftOn, TakesAnEmptyBatchButNoOtherShape) {
  const Plan<float> plan({3, 0, 8}, {-1}, GetParam());
  EXPECT_EQ(plan.forward(Array<float>({3, 0, 8}, GetParam())).shape(), (Shape{3, 0, 5}));
  EXPECT_TRUE(
      refuses([&] { plan.forward(Array<float>({8})); }, "has shape (8,); expected (3, 0, 8)"));
  EXPECT_TRUE(refuses([] { return Plan<float>({3, 0}, {-1}, GetParam()); }, "length is 0"));
  EXPECT_TRUE(refuses([] { return Plan<float>({3, 8}, {2}, GetParam()); }, "axis is 2"));
}

TEST(Fft, TakesEveryShortLengthInBothPrecisions) {
  for (Index length = 1; length <= 512;
       length += length < 200 || environment("TWIDDLE_TEST_ALL_LENGTHS") ? 1 : 7) {
    expect_accurate<float>(length, Device::cpu());
    expect_accurate<double>(length, Device::cpu());
    expect_accurate<Complex64>(length, Device::cpu());
    expect_accurate<std::complex<double>>(length, Device::cpu());
  }
}

TEST(Fft, TakesTooFewSignalsToFillTheWidestRegisters) {
  for (const Index rows : {1, 2, 3, 7}) {
    for (const Index length : {2, 4, 15, 16, 17, 32, 35, 60, 64, 81, 100, 128, 143, 256, 360}) {
      expect_accurate<float>(length, Device::cpu(), rows);
      expect_accurate<double>(length, Device::cpu(), rows);
      expect_accurate<Complex64>(length, Device::cpu(), rows);
      expect_accurate<std::complex<double>>(length, Device::cpu(), rows);
    }
  }
}

TEST_P(FftOn, TransformsAnyAxis) {
  for_precisions(GetParam(), [&]<class T>(T) {
    const std::vector<T> values = noise<T>(5 * 12 * 7);
    const Array<std::complex<T>> middle =
        Plan<T>({5, 12, 7}, {1}, GetParam()).forward({values.data(), {5, 12, 7}});
    const Array<std::complex<T>> last =
        Plan<T>({5, 7, 12}, {-1}, GetParam()).forward({values.data(), {5, 7, 12}, {84, 1, 7}});
    ASSERT_EQ(middle.shape(), (Shape{5, 7, 7}));
    for (Index i = 0; i < 5 * 7 * 7; ++i)
      EXPECT_EQ(middle(i / 49, i / 7 % 7, i % 7), last(i / 49, i % 7, i / 7 % 7));
  });
}

TEST_P(FftOn, TakesOneSignalOfAnyLength) {
  // Four-step FFTs: even, ragged and long. Then Rader's, plain and padded, and Bluestein's.
  std::vector<Index> all = {64,   256,      1000,    17 * 19, 2 * 1009,     2 * 263,
                            2053, 2 * 2053, 1 << 16, 70000,   17 * 17 * 128};
  if (!GetParam().is_cpu()) all = {2053, 2 * 2053, 70000};
  for (const Index length : all) {
    const std::vector<float> signal = noise(length);
    const Plan<float> single({length}, {-1}, GetParam());
    const Array<float> back = single.inverse(single.forward(signal));
    for (Index j = 0; j < length; ++j) ASSERT_NEAR(back(j), signal[j], 2e-6) << length << " " << j;
    if (!test::has_double(GetParam())) continue;

    std::vector<double> impulse(length);
    impulse[3] = 1;
    const Array<std::complex<double>> spectrum =
        Plan<double>({length}, {-1}, GetParam()).forward(impulse);
    for (Index k = 0; k <= length / 2; ++k) {
      const Exact expected =
          std::polar(1.0L, -2 * std::numbers::pi_v<long double> * (3 * k % length) / length);
      ASSERT_LT(std::abs(Exact(spectrum(k)) - expected), 1e-14) << length << " " << k;
    }
  }
}

TEST_P(FftOn, TransformsSeveralAxesAndLeavesTheSpectrumAlone) {
  const Shape shape{12, 35, 70};
  const Array<float> impulse(shape);
  std::fill_n(impulse.data(), impulse.size(), 0.0F);
  impulse(1, 2, 3) = 1;
  const Plan<float> plan(shape, {0, 1, 2}, GetParam(), Norm::ortho);
  const Array<Complex64> spectrum = plan.forward(impulse);
  for (Index i = 0; i < spectrum.size(); ++i) {
    const auto [a, b, c] = std::array{i / (35 * 36), i / 36 % 35, i % 36};
    const double turns = a / 12.0 + 2 * b / 35.0 + 3 * c / 70.0;
    const auto expected = std::polar(1 / std::sqrt(12.0 * 35 * 70), -2 * std::numbers::pi * turns);
    ASSERT_LT(std::abs(std::complex<double>(spectrum(a, b, c)) - expected), 1e-8);
  }
  const std::vector<Complex64> before = values_of(spectrum);
  const Array<Complex64> kept = to_device(spectrum, GetParam());
  Workspace workspace(plan.workspace_bytes(), GetParam());
  const Array<float> back = to_device(plan.inverse(kept, {.workspace = &workspace}), Device::cpu());
  for (Index i = 0; i < back.size(); ++i) ASSERT_NEAR(back.data()[i], impulse.data()[i], 1e-6);
  EXPECT_TRUE(same_bits(values_of(kept), before));
  EXPECT_TRUE(refuses([&] { return Plan<float>(shape, {1, -2}); }, "axis 1 is repeated"));
}

TEST(Fft, NeedsLittleMoreThanOneCopyOfALargeArray) {
  const Plan<Complex64> one_signal({1 << 22});
  EXPECT_LT(one_signal.workspace_bytes(2), 1.05 * 8 * (1 << 22));
  for (const Index n : {Index{1} << 22, Index{4'782'969}}) {  // The second is a power of 3.
    EXPECT_LT(Plan<float>({n}).workspace_bytes(1), 1.05 * 4 * n);
    for (const int type : {1, 2, 3, 4}) {
      const TrigonometricPlan<float> plan({.type = type}, {type == 1 ? n + 1 : n});
      EXPECT_LT(plan.workspace_bytes(1), 1.05 * 4 * n);
    }
  }
  constexpr Index kWithRader = Index{2039} * 512;
  EXPECT_LT(Plan<Complex64>({kWithRader}).workspace_bytes(1), 1.1 * 8 * kWithRader);
  EXPECT_LT(Plan<Complex64>({128, 128, 128}, {0, 1, 2}).workspace_bytes(2), 1 << 20);
}

TEST_P(FftOn, ComputesCosineAndSineTransforms) {
  for_precisions(GetParam(), [&]<class T>(T) {
    const double unit = 45 * std::numeric_limits<T>::epsilon();
    const std::vector<T> x = noise<T>(10);
    for (const Basis basis : {Basis::cosine, Basis::sine}) {
      const TrigonometricPlan<T> plan({.basis = basis, .type = 4}, {10}, {-1}, GetParam());
      const Array<T> y = plan.forward(x);
      for (int k = 0; k < 10; ++k) {
        double sum = 0;
        for (int j = 0; j < 10; ++j) {
          const double angle = std::numbers::pi * (2 * j + 1) * (2 * k + 1) / 40;
          sum += 2 * x[j] * (basis == Basis::cosine ? std::cos(angle) : std::sin(angle));
        }
        EXPECT_NEAR(y(k), sum, 10 * unit);
        EXPECT_NEAR(plan.inverse(y)(k), x[k], unit);
      }
    }
  });
  EXPECT_TRUE(refuses([] { return TrigonometricPlan<float>({.type = 5}, {4}); }, "type is 5"));
}

TEST(Fft, PlansRunsAndDropsOnManyThreadsAtOnce) {
  std::vector<std::jthread> callers;
  callers.reserve(16);
  for (Index caller = 0; caller < 16; ++caller) {
    callers.emplace_back([caller] {
      for (const Index length : {60 + caller, 1000 + caller, 140'000 + 64 * caller}) {
        const Array<Complex64> spectrum =
            Plan<float>({length}).forward(std::vector<float>(length, 1), {.threads = 2});
        EXPECT_NEAR(spectrum(0).real() / length, 1, 1e-6);
      }
    });
  }
}

TEST(Fft, GivesTheSameBitsOnAnyThreadsAndAllocatesNothing) {
  const Plan<Complex64> plan({1001, 360});
  const std::vector<Complex64> values = noise<Complex64>(1001 * 360);
  const View<const Complex64> signals(values.data(), plan.shape());
  const Array<Complex64> spectra = plan.forward(signals, {.threads = 3});
  const std::vector<Complex64> expected = values_of(plan.forward(signals, {.threads = 1}));
  Workspace workspace(plan.workspace_bytes(3));
  const Index before = test::allocations();
  plan.forward(signals, spectra, {.threads = 3, .workspace = &workspace});
  EXPECT_EQ(test::allocations(), before);
  EXPECT_TRUE(same_bits(values_of(spectra), expected));
}

}  // namespace
}  // namespace twiddle::fft
