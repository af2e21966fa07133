// Launches, global bytes and bank conflicts with an H100's limits, as the fake driver counts them.
#include "cuda_counters.h"
#include "spectral/term/equations.h"
#include "support.h"
#include "twiddle/audio.h"
#include "twiddle/fft.h"
#include "twiddle/moe.h"
#include "twiddle/spectral.h"

namespace twiddle {
namespace {

using test::filled;
using test::kCuda;
using test::Traced;
using Complex = std::complex<float>;

template <class T = Complex>
Traced transform_of(const Shape& shape, const std::vector<int>& axes = {-1}) {
  const fft::Plan<T> plan(shape, axes, kCuda);
  const Array<T> signal = filled<T>(shape);
  const Array<Complex> spectrum(plan.spectrum_shape(), kCuda);
  return Traced([&] { plan.forward(signal, spectrum); });
}

void expect_few_conflicts(const Traced& traced) {
  for (const FakeCudaLaunch& launch : traced.launches)
    EXPECT_LE(10 * launch.bank_conflicts, launch.shared_accesses) << launch.kernel;
}

TEST(CudaTraffic, ALineCrossesMemoryOnce) {
  for (const Index length :
       {16, 64, 96, 128, 256, 400, 512, 1024, 2048, 4096, 8192, 16384, 127, 2039, 1000, 15625}) {
    const Shape shape{std::max<Index>(4096 / length, 1), length};
    const Traced traced = transform_of(shape);
    EXPECT_EQ(traced.launches.size(), 1) << length;
    EXPECT_LE(traced.traffic_over(16 * shape.elements()), 1.05) << length;
    if (length % 125 != 0) expect_few_conflicts(traced);
  }
  for (const Index length : {400, 512, 2048})
    expect_few_conflicts(transform_of<float>({32, length}));
}

TEST(CudaTraffic, ALongerLineCrossesItTwice) {
  for (const Index length : {1 << 15, 20000}) {
    const Traced traced = transform_of({length});
    EXPECT_EQ(traced.launches.size(), 2);
    EXPECT_LE(traced.traffic_over(16 * length), 2.1);
  }
}

TEST(CudaTraffic, APlaneCrossesItOnce) {
  for (const Shape& shape : {Shape{1, 128, 128}, {2, 64, 64}, {9, 32, 32}, {3, 48, 20}}) {
    const Traced traced = transform_of(shape, {1, 2});
    EXPECT_EQ(traced.launches.size(), 1);
    EXPECT_LE(traced.traffic_over(16 * shape.elements()), 1.05);
    if (shape[1] == shape[2]) expect_few_conflicts(traced);
  }
}

TEST(CudaTraffic, ARealPlaneHasFewConflictsEitherWay) {
  for (const Index side : {64, 128}) {
    const fft::Plan<float> plan({side, side}, {0, 1}, kCuda);
    const Array<float> signal = filled<float>(plan.shape());
    expect_few_conflicts(Traced([&] { plan.inverse(plan.forward(signal)); }));
  }
}

TEST(CudaTraffic, LogMelTouchesItsFeaturesOnceIfNoneIsClamped) {
  const Array<float> samples = to_device(View<const float>(test::noise(16384)), kCuda);
  for (const char* name : {"whisper", "nemo", "hifigan", "librosa"}) {
    const audio::LogMel mel(audio::preset(name), kCuda);
    const Traced traced([&] { mel(samples); });
    expect_few_conflicts(traced);
    if (name != std::string_view("whisper")) continue;
    EXPECT_LT(traced.launches.at(1).global_bytes, 256);
  }
}

TEST(CudaTraffic, TheBracketKeepsTheGradientsOfAPlaneInSharedMemory) {
  for (const auto& [shape, is_real] : {std::pair<Shape, bool>{{1, 2, 32, 32, 4}, false},
                                       {{1, 1, 64, 64, 4}, true},
                                       {{1, 1, 96, 96, 4}, false},
                                       {{1, 1, 96, 96, 4}, true}}) {
    const spectral::Bracket<Complex> bracket(shape, {.real = is_real}, kCuda);
    const Array<Complex> g = filled<Complex>(bracket.array_shape());
    const Array<Complex> phi = bracket.field(g);
    const Traced traced([&] { bracket.run(phi, g, g); });
    ASSERT_EQ(traced.launches.size(), 2);
    const Index gradient_bytes = shape[2] * shape[3] * shape[4] * (is_real ? 4 : 8);
    EXPECT_EQ(traced.launches[1].global_bytes, 2 * g.buffer().bytes() + 2 * gradient_bytes);
    expect_few_conflicts(traced);
  }
}

TEST(CudaTraffic, TheBracketOfLargerPlanesHasFewConflicts) {
  const spectral::Bracket<Complex> bracket({1, 1, 384, 16, 4}, {}, kCuda);
  const Array<Complex> g = filled<Complex>(bracket.array_shape());
  expect_few_conflicts(Traced([&] { bracket.rhs(g, g); }));
}

TEST(CudaTraffic, ATermKeepsItsValuesInSharedMemory) {
  for (const auto& [side, launches] : {std::pair<Index, std::size_t>{48, 1 + 1}, {256, 2 + 3}}) {
    const spectral::Term<Complex> flux({.shape = {side, side}}, spectral::term::flux_form().results,
                                       {}, kCuda);
    const Array<Complex> q = filled<Complex>({2, side, side / 2 + 1});
    const Array<Complex> psi = filled<Complex>({side, side / 2 + 1});
    const Traced traced([&] { flux.run({q, psi}, {q}); });
    ASSERT_EQ(traced.launches.size(), launches);
    if (launches > 2) continue;
    // The field's two gradients are each a little less than an item's modes.
    EXPECT_LE(traced.launches[1].global_bytes, 2 * q.buffer().bytes() + 2 * psi.buffer().bytes());
  }
}

TEST(CudaTraffic, OneTokenReadsItsExpertsOnceAndFillsTheDevice) {
  constexpr Index kHidden = 1088;
  constexpr Index kInner = 1088;
  constexpr Index kChoices = 2;
  const Array<BFloat16> token = filled<BFloat16>({1, kHidden}, 0x1p-6F);
  const Array<BFloat16> values = filled<BFloat16>({kChoices, 3, kHidden, kInner}, 0x1p-6F);
  const Array<int> ids = to_device(View<const int>(std::array{1, 0}.data(), {1, kChoices}), kCuda);
  const Array<float> probs = filled<float>({1, kChoices});
  for (const int form : {0, 1, 2}) {
    const bool runs_along_depth = form == 0;
    const auto weights = [&](Index part, Index depth, Index columns) {
      const Strides strides = runs_along_depth ? Strides{values.strides()[0], 1, depth}
                                               : Strides{values.strides()[0], columns, 1};
      return View<BFloat16>(values.data() + part * kHidden * kInner, {kChoices, depth, columns},
                            strides, kCuda);
    };
    const moe::Layer layer(weights(0, kHidden, 2 * kInner), weights(2, kInner, kHidden),
                           {.gate = form == 2 ? moe::Gate::interleaved : moe::Gate::first}, kCuda);
    const Traced traced([&] { layer(View<BFloat16>(token), ids, probs); });
    ASSERT_EQ(traced.launches.size(), runs_along_depth ? 2 : 3);
    EXPECT_GE(std::min(traced.launches[0].blocks, traced.launches[1].blocks), 132);
    EXPECT_LE(traced.traffic_over(values.buffer().bytes()), 1.05);
  }
}

}  // namespace
}  // namespace twiddle
