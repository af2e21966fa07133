#include "twiddle/learned.h"

#include "devices.h"
#include "reference.h"
#include "support.h"
#include "twiddle/audio.h"

namespace twiddle::learned {
namespace {

using test::noise;
using test::refuses;
using test::same_bits;
using test::values_of;

Model random_model(Index n_fft, CorrectionKind correction, Index radius, unsigned seed) {
  Model model({.n_fft = n_fft,
               .n_mels = std::min<Index>(n_fft / 4, 40),
               .correction = correction,
               .radius = radius});
  std::mt19937 generator(seed);
  const auto fill = [&]<class T>(std::vector<T>& values) {
    values = noise<T>(std::ssize(values), generator());
  };
  fill(model.twiddles);
  fill(model.mask);
  for (Correction* each : {&model.mel_correction, &model.spectrum_correction}) {
    fill(each->weights);
    fill(each->bias);
  }
  for (std::vector<Gate>* gates : {&model.mel_gates, &model.spectrum_gates})
    std::ranges::generate(*gates,
                          [&] { return static_cast<Gate>(static_cast<int>(generator() % 3) - 1); });
  std::fill_n(model.mask.begin() + n_fft / 2, n_fft / 4, 0);
  return model;
}

template <class T>
double distance(const Array<T>& actual, const Array<T>& expected) {
  EXPECT_EQ(actual.shape(), expected.shape());
  const std::vector<T> values = values_of(actual);
  double errors = 0;
  double squares = 0;
  for (Index i = 0; i < expected.size(); ++i) {
    errors += std::norm(values[i] - expected.data()[i]);
    squares += std::norm(expected.data()[i]);
  }
  return std::sqrt(errors / squares);
}

class LearnedOn : public testing::TestWithParam<Device> {};
INSTANTIATE_TEST_SUITE_P(Devices, LearnedOn, testing::ValuesIn(test::devices()));

TEST_P(LearnedOn, AnUntouchedModelIsTheDft) {
  const std::vector<float> frame = noise(128);
  const Array<std::complex<float>> bins =
      Compiled(Model({.n_fft = 128}), GetParam()).spectrum(frame);
  const std::vector<test::Exact> exact =
      test::direct_dft(std::vector<test::Exact>(frame.begin(), frame.end()));
  for (Index k = 0; k < 128; ++k) ASSERT_LT(std::abs(test::Exact(bins(k)) - exact[k]), 1e-5);
}

TEST_P(LearnedOn, CompiledEqualsEagerWithAnyStrides) {
  using enum CorrectionKind;
  const Index longest = GetParam().kind == DeviceKind::webgpu ? 2048 : 4096;
  for (const auto& [n_fft, correction, radius] :
       {std::tuple<Index, CorrectionKind, Index>(8, band, 20),
        {64, identity, 0},
        {512, band, 5},
        {longest, affine, 0}}) {
    const Model model = random_model(n_fft, correction, radius, n_fft);
    const Compiled compiled(model, GetParam());
    const std::vector<float> samples = noise(20 * n_fft);
    const Array<float> there = to_device(View<const float>(samples), GetParam());
    for (const Index hop : {n_fft, n_fft / 2}) {
      const View<const float> frames(samples.data(), {19, n_fft}, {hop, 1});
      const View<const float> source(there.data(), frames, GetParam());
      EXPECT_LT(distance(compiled.spectrum(source), model.spectrum(frames)), 1e-5) << n_fft;
      EXPECT_LT(distance(compiled.log_mel(source), model.log_mel(frames)), 1e-5) << n_fft;
    }
  }
}

TEST(Learned, ThreadsGiveTheSameBitsAndAWorkspaceSparesAllocations) {
  const Compiled compiled(random_model(256, CorrectionKind::band, 3, 1));
  const std::vector<float> samples = noise(3001 * 256);
  const View<const float> frames(samples.data(), {3001, 256});
  const Array<std::complex<float>> bins = compiled.spectrum(frames, {.threads = 3});
  const Array<float> features = compiled.log_mel(frames, {.threads = 3});
  const auto expected = std::pair(values_of(bins), values_of(features));

  Workspace workspace(compiled.workspace_bytes(frames.shape(), 1), Device::cpu());
  const Index before = test::allocations();
  compiled.spectrum(frames, bins, {.threads = 1, .workspace = &workspace});
  compiled.log_mel(frames, features, {.threads = 1, .workspace = &workspace});
  EXPECT_EQ(test::allocations(), before);
  EXPECT_TRUE(same_bits(values_of(bins), expected.first));
  EXPECT_TRUE(same_bits(values_of(features), expected.second));
}

TEST(Learned, RefusesAModelThatWasResized) {
  Model model({.n_fft = 8});
  model.mask.pop_back();
  EXPECT_TRUE(refuses([&] { Compiled{model}; }, "mask has 15 values; expected 16"));
  EXPECT_TRUE(refuses([&] { model.spectrum(noise(8)); }, "mask has 15 values"));
}

TEST(Learned, ATransformIsForFloat) {
  const audio::StftOptions options{.n_fft = 8, .transform = Compiled(Model({.n_fft = 8}))};
  EXPECT_TRUE(refuses([&] { audio::Stft<double>{options}; }, "works in float",
                      ErrorKind::unsupported_type));
}

}  // namespace
}  // namespace twiddle::learned
