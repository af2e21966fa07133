// What the bracket and the expert kernels ask of CUDA, as the fake driver counts it.
#include "cuda_counters.h"
#include "moe/gpu/choice.h"
#include "support.h"
#include "twiddle/moe.h"
#include "twiddle/spectral.h"

namespace twiddle {
namespace {

using test::counters;
using test::filled;
using test::kCuda;
using test::values_of;
using Complex64 = std::complex<float>;

/// What `work` adds to the counters. It runs once before, to compile and check itself.
FakeCudaCounters cost_of(FunctionRef<void()> work) {
  work();
  synchronize(kCuda);
  counters() = {.bytes_in_use = counters().bytes_in_use};
  work();
  const Index waits = counters().host_waits;
  synchronize(kCuda);
  FakeCudaCounters cost = counters();
  cost.host_waits = waits;
  return cost;
}

Array<int> even_offsets(int experts, int rows) {
  std::vector<int> offsets(experts + 1);
  for (int e = 0; e <= experts; ++e) offsets[e] = static_cast<int>(Index{e} * rows / experts);
  return to_device(View<const int>(offsets), kCuda);
}

TEST(CudaBracket, IsOneLaunchOrThreeAfterTheFieldsGradients) {
  for (const auto& [shape, chunks, launches] :
       {std::tuple<Shape, Index, Index>{{2, 3, 12, 10, 9}, 3, 1 + 1},
        {{1, 2, 512, 4, 1}, 1, 2 + 3},
        {{2, 1, 4, 509, 4}, 1, 2 + 3}}) {
    for (const bool flag : {false, true}) {
      const spectral::Bracket<Complex64> bracket(
          shape, {.dealias = flag, .real = flag, .z_chunk = 4}, kCuda);
      const Array<Complex64> g = filled<Complex64>(bracket.array_shape());
      const Array<Complex64> phi = bracket.field(g);
      Workspace workspace(bracket.workspace_bytes(), kCuda);
      const FakeCudaCounters cost =
          cost_of([&] { bracket.run(phi, g, g, {}, {.workspace = &workspace}); });
      EXPECT_EQ(cost.launches, chunks * launches) << to_string(shape);
      EXPECT_EQ(cost.host_waits + cost.allocations, 0);
      EXPECT_EQ(cost_of([&] { bracket.rhs(g, g); }).launches, chunks * (1 + launches));
    }
  }
}

TEST(CudaBracket, UsesWholeSectors) {
  const spectral::Bracket<Complex64> bracket({1, 2, 24, 32, 8}, {}, kCuda);
  const Array<Complex64> g = filled<Complex64>(bracket.array_shape());
  EXPECT_EQ(test::sector_efficiency([&] { bracket.rhs(g, g); }), 1);
}

template <class T>
FakeCudaCounters product_cost(int experts, int rows) {
  const Array<T> tokens = filled<T>({rows, 128});
  const Array<T> matrix = filled<T>({128, 64});
  const View<T> weights(matrix.data(), {experts, 128, 64}, {0, 64, 1}, kCuda);
  const Array<int> offsets = even_offsets(experts, rows);
  const Array<T> out({rows, 64}, kCuda);
  const FakeCudaCounters cost = cost_of([&] { moe::grouped_gemm(tokens, weights, offsets, out); });
  for (const T value : values_of(out)) EXPECT_EQ(static_cast<float>(value), 128);
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.host_waits + cost.allocations, 0);
  return cost;
}

TEST(CudaExperts, AProductIsOneLaunchWhoseWorkGrowsWithTheRowsAlone) {
  const FakeCudaCounters small = product_cost<float>(16, 16);
  const FakeCudaCounters more_experts = product_cost<float>(4096, 16);
  EXPECT_EQ(more_experts.blocks, small.blocks);
  EXPECT_LT(more_experts.global_reads, 1.15 * small.global_reads);  // Only the bisection is longer.
  EXPECT_EQ(product_cost<float>(4096, 64).blocks, 4 * small.blocks);
  EXPECT_LE(product_cost<float>(8, 1024).blocks, 1024 / 8 + 8 + 1);
  EXPECT_EQ(small.matrix_products, 0);
}

TEST(CudaExperts, TimesItsTilingsOnceWhenAsked) {
  const Array<BFloat16> a = filled<BFloat16>({40, 24});
  const Array<BFloat16> b = filled<BFloat16>({24, 8});
  const Array<BFloat16> out({40, 8}, kCuda);
  const auto launches = [&](bool is_timed) {
    const auto multiply = [&] { moe::matmul(a, b, out); };
    return test::Traced([&] { is_timed ? moe::with_timed_tilings(multiply) : multiply(); })
        .launches;
  };
  launches(false);
  EXPECT_EQ(launches(false).size(), 1);
  EXPECT_GT(launches(true).size(), 3 * 5);
  EXPECT_EQ(launches(true).size(), 1);
  EXPECT_EQ(static_cast<float>(values_of(out).back()), 24);
}

TEST(CudaExperts, SixteenBitProductsRunOnTensorCores) {
  constexpr Index kPerProduct = 16 * 8 * 16;
  EXPECT_EQ(product_cost<BFloat16>(2, 32).matrix_products, 32 * 128 * 64 / kPerProduct);
  EXPECT_GE(product_cost<Float16>(2, 256).matrix_products, 256 * 128 * 64 / kPerProduct);

  const Array<float> tokens = filled<float>({4, 32}, 1 + 0x1p-10F);
  const Array<BFloat16> weights = filled<BFloat16>({32, 8});
  const Array<float> out({4, 8}, kCuda);
  for (const moe::Compute compute : {moe::Compute::f32, moe::Compute::bf16}) {
    const bool rounds = compute == moe::Compute::bf16;
    EXPECT_EQ(cost_of([&] {
                moe::matmul(tokens, weights, out, {.compute = compute});
              }).matrix_products > 0,
              rounds);
    EXPECT_EQ(values_of(out)[0], rounds ? 32 : 32 + 0x1p-5F);
  }
}

TEST(CudaExperts, TensorCoresThatFailTheirCheckAreLeftWithOneWarning) {
  const Device other = Device::cuda(1);  // No other test has had its tensor cores checked.
  const Array<BFloat16> a = filled<BFloat16>({2, 16}, 2, other);
  const Array<BFloat16> b = filled<BFloat16>({16, 8}, 3, other);
  const Array<BFloat16> out({2, 8}, other);
  counters().breaks_tensor_cores = 1;
  testing::internal::CaptureStderr();
  moe::matmul(a, b, out);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("failed its check on cuda:1"),
            std::string::npos);
  testing::internal::CaptureStderr();
  EXPECT_EQ(cost_of([&] { moe::matmul(a, b, out); }).matrix_products, 0);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(static_cast<float>(values_of(out)[0]), 96);
  counters().breaks_tensor_cores = 0;
}

TEST(CudaExperts, BadOffsetsAndOrdersOnTheDeviceTouchNothingElse) {
  constexpr Index kHuge = Index{1} << 40;
  for (const Index rows : {5, 200}) {
    const Array<float> tokens = filled<float>({rows, 8});
    const Array<float> weights = filled<float>({3, 8, 8});
    const Array<float> out = filled<float>({rows, 8}, 0);
    for (const std::vector<Index>& bad : {std::vector<Index>{0, 4, 2, 5},
                                          {3, 3, 4, 5},
                                          {0, -7, kHuge, 1},
                                          {kHuge, -kHuge, 999, 0}}) {
      moe::grouped_gemm(tokens, weights, to_device(View<const Index>(bad), kCuda), out);
      for (const float value : values_of(out)) EXPECT_TRUE(value == 0 || value == 8);
    }
  }
  const Array<float> out({2, 8}, kCuda);
  moe::unpermute(filled<float>({4, 8}),
                 to_device(View<const Index>(std::vector<Index>{-1, kHuge, 2, 2}), kCuda),
                 filled<float>({2, 2}), out);
  EXPECT_EQ(values_of(out).back(), 1);
}

TEST(CudaExperts, RoutingAndTheLayerNeverWaitForTheHost) {
  const moe::Layer layer(filled<BFloat16>({4, 32, 48}, 0.25),
                         filled<BFloat16>({4, 24, 32}, 0.5, Device::cpu()), moe::Activation::relu,
                         kCuda);
  for (const Index count : {3, 70}) {
    const Array<BFloat16> tokens = filled<BFloat16>({count, 32});
    const Array<BFloat16> logits = filled<BFloat16>({count, 4});
    const Array<int> ids({count, 2}, kCuda);
    const Array<float> probs({count, 2}, kCuda);
    const Array<BFloat16> out(tokens.shape(), kCuda);
    Workspace workspace(layer.workspace_bytes(ids.shape()), kCuda);
    const Stream stream{&workspace};
    moe::route(logits, ids, probs);
    layer.run(tokens, ids, probs, out);  // It checks its tensor cores.
    synchronize(kCuda);
    counters() = {.bytes_in_use = counters().bytes_in_use};
    for (Workspace* const given : {&workspace, static_cast<Workspace*>(nullptr)}) {
      EXPECT_EQ(counters().allocations, 0);
      moe::route(logits, ids, probs, {}, {.stream = stream});
      layer.run(tokens, ids, probs, out, {.workspace = given, .stream = stream});
    }
    EXPECT_EQ(counters().launches, 2 * (1 + 4));
    EXPECT_EQ(counters().host_waits, 0);
    synchronize(kCuda, stream);
    EXPECT_GT(counters().matrix_products, 0);
    EXPECT_EQ(static_cast<float>(values_of(out).back()), 8 * 8 * 24 / 2);
  }
}

}  // namespace
}  // namespace twiddle
