// The STFT, Welch's method and streams.
#include <numbers>
#include <numeric>

#include "devices.h"
#include "reference.h"
#include "support.h"
#include "twiddle/audio.h"
#include "twiddle/energy.h"

namespace twiddle::audio {
namespace {

using test::noise;
using test::refuses;
using test::same_bits;
using test::values_of;

double hann(Index i, Index n) { return (1 - std::cos(2 * std::numbers::pi * i / n)) / 2; }

/// Of the n samples from `start` on, less `mean`. Zeros lie beyond the ends.
template <class T>
std::vector<test::Exact> direct_frame(const std::vector<T>& x, Index start, Index n, double mean) {
  std::vector<test::Exact> frame(n);
  for (Index i = std::max<Index>(-start, 0); i < n && start + i < std::ssize(x); ++i)
    frame[i] = (x[start + i] - mean) * hann(i, n);
  return test::direct_dft(frame);
}

template <class T>
void expect_stft(Index n, Device device, double limit) {
  const std::vector<T> x = noise<T>(20 * n + 3);
  const StftOptions options{.n_fft = n, .hop_length = n / 2};
  const Array<std::complex<T>> spectra = Stft<T>(options, device)(x);
  ASSERT_EQ(spectra.shape(), (Shape{n / 2 + 1, (20 * n + 3 - n % 2) / (n / 2) + 1}));
  for (Index t = 0; t < spectra.shape()[1]; ++t) {
    const std::vector<test::Exact> exact = direct_frame(x, (t - 1) * (n / 2), n, 0);
    for (Index k = 0; k <= n / 2; ++k)
      ASSERT_LT(std::abs(test::Exact(spectra(k, t)) - exact[k]), limit * std::sqrt(n)) << n;
  }
  const Array<T> back = Istft<T>(options)(spectra);
  for (Index i = 0; i < back.size(); ++i) ASSERT_NEAR(back(i), x[i], 2 * limit) << n;
}

class SpectraOn : public testing::TestWithParam<Device> {};
INSTANTIATE_TEST_SUITE_P(Devices, SpectraOn, testing::ValuesIn(test::devices()));

TEST_P(SpectraOn, StftMatchesTheDefinitionAndComesBack) {
  for (const Index n : {6, 37, 64}) expect_stft<float>(n, GetParam(), 5e-7);
  if (GetParam().kind != DeviceKind::webgpu) expect_stft<double>(60, GetParam(), 2e-15);
}

TEST_P(SpectraOn, WelchMatchesTheDefinition) {
  const std::vector<float> x = noise(3000);
  for (const Index n : {7, 64}) {
    const Index hop = n - n / 2;
    const Index frames = (3000 - n) / hop + 1;
    std::vector<double> expected(n / 2 + 1);
    for (Index t = 0; t < frames; ++t) {
      const double mean = std::accumulate(&x[t * hop], &x[t * hop] + n, 0.0) / n;
      const std::vector<test::Exact> bins = direct_frame(x, t * hop, n, mean);
      for (Index k = 0; k <= n / 2; ++k)
        expected[k] +=
            std::norm(bins[k]) * (k == 0 || 2 * k == n ? 1 : 2) / (frames * 0.375 * n * 8);
    }
    const Array<float> density = Welch<float>({.fs = 8, .nperseg = n}, GetParam())(x);
    for (Index k = 0; k <= n / 2; ++k) EXPECT_NEAR(density(k), expected[k], 1e-6 * expected[k]);
  }
}

TEST(Spectra, AllocateNothingWithAWorkspace) {
  const std::vector<float> x = noise(50000);
  const Stft<float> stft({.n_fft = 256});
  const Istft<float> istft({.n_fft = 256});
  const Welch<float> welch;
  const Array<std::complex<float>> spectra = stft(x);
  const Array<float> back = istft(spectra);
  const Array<float> density = welch(x);
  const std::vector<float> expected = values_of(density);
  Workspace workspace(std::max({stft.workspace_bytes({50000}), istft.workspace_bytes(back.shape()),
                                welch.workspace_bytes({50000})}));
  std::fill_n(workspace.data(), workspace.bytes(), std::byte{0xFF});  // NaN, as floats.

  const Index before = test::allocations();
  welch.run(x, density, {.workspace = &workspace});
  stft.run(x, spectra, {.workspace = &workspace});
  istft.run(spectra, back, {.workspace = &workspace});
  EXPECT_EQ(test::allocations(), before);
  EXPECT_TRUE(same_bits(values_of(density), expected));
  EXPECT_NEAR(back(777), x[777], 1e-6);
}

TEST(Spectra, AFrameTooLongForTheLanesIsOneCallThatAllocatesNothing) {
  const std::vector<float> x = noise(200000);
  const Stft<float> stft({.n_fft = 1 << 17});
  energy::Ledger ledger;
  const Array<std::complex<float>> spectra = stft(x);
  ASSERT_EQ(ledger.entries().size(), 1);
  EXPECT_EQ(ledger.entries()[0].kernel, "stft");
  ledger.close();

  Workspace workspace(stft.workspace_bytes({200000}));
  const std::vector<std::complex<float>> expected = values_of(spectra);
  const Index before = test::allocations();
  stft.run(x, spectra, {.workspace = &workspace});
  EXPECT_EQ(test::allocations(), before);
  EXPECT_TRUE(same_bits(values_of(spectra), expected));
}

TEST(Spectra, NameWhatIsWrong) {
  const std::vector<std::complex<float>> turning(300);
  const Array<float> out({129});
  EXPECT_TRUE(refuses([] { Stft<float>({.n_fft = 8, .win_length = 4, .window = {1, 1}}); },
                      "window has 2 weights"));
  EXPECT_TRUE(refuses([] { Istft<float>()(Array<std::complex<float>>({9, 4})); }, "have 9 bins"));
  EXPECT_TRUE(refuses([] { Welch<float>()(noise(255)); }, "expected at least 256"));
  EXPECT_TRUE(refuses([&] { Welch<float>().run(turning, out); }, "return_onesided is set"));
}

TEST(MelStream, AllocatesNothingAndGivesTheBitsOfOneCall) {
  for (const std::string& name : preset_names()) {
    const LogMel mel(preset(name));
    const Index chunk = mel.recipe().sample_rate / 100;
    const std::vector<float> x = noise(200 * chunk);
    const Array<float> joined(mel.output_shape({std::ssize(x)}));
    const int time_axis = mel.recipe().time_major ? 0 : 1;
    Index done = 0;
    const auto join = [&](const View<const float>& frames) {
      for (Index i = 0; i < frames.shape()[0]; ++i) {
        for (Index j = 0; j < frames.shape()[1]; ++j)
          (time_axis == 0 ? joined(done + i, j) : joined(i, done + j)) = frames(i, j);
      }
      done += frames.shape()[time_axis];
    };

    MelStream stream = mel.stream();
    const Index before = test::allocations();
    for (Index i = 0; i < std::ssize(x); i += chunk) join(stream.push({&x[i], {chunk}}));
    join(stream.finish());
    EXPECT_EQ(test::allocations(), before) << name;
    ASSERT_EQ(done, joined.shape()[time_axis]) << name;
    mel.normalize(joined);
    EXPECT_TRUE(same_bits(values_of(joined), values_of(mel(x)))) << name;
  }
}

}  // namespace
}  // namespace twiddle::audio
