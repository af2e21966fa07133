#include "twiddle/moe.h"

#include <cmath>
#include <cstring>
#include <numbers>

#include <sys/mman.h>

#include "devices.h"
#include "instruction_models.h"
#include "moe/cpu/gemm.h"
#include "moe/gpu/choice.h"
#include "support.h"

namespace twiddle::moe {
namespace {

using test::noise;
using test::refuses;
using test::same_bits;
using test::values_of;

template <class T = float>
Array<T> random_array(const Shape& shape, unsigned seed, float scale = 1) {
  Array<T> array(shape);
  std::ranges::transform(noise(array.size(), seed), array.data(),
                         [&](float x) { return T(x * scale); });
  return array;
}

double exact(Activation activation, double x) {
  switch (activation) {
    case Activation::relu: return std::max(x, 0.0);
    case Activation::relu2: return x * std::max(x, 0.0);
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    default: return x;
  }
}

template <class Token, class Weight>
std::vector<double> exact_row(const Token* token, const View<Weight>& weights, Index expert) {
  std::vector<double> sums(weights.shape()[2]);
  for (Index k = 0; k < weights.shape()[1]; ++k) {
    using Real = std::conditional_t<std::is_same_v<Token, double>, double, float>;
    const double factor = static_cast<Real>(token[k]);
    for (Index n = 0; double& sum : sums)
      sum += factor * static_cast<float>(weights(expert, k, n++));
  }
  return sums;
}

/// A relative L2 error, a row at a time.
class Distance {
 public:
  template <class T>
  void add(const T* actual, const std::vector<double>& expected) {
    for (const double value : expected) {
      error_ += std::pow(static_cast<float>(*actual++) - value, 2);
      size_ += value * value;
    }
  }
  double value() const { return std::sqrt(error_ / size_); }

 private:
  double error_ = 0;
  double size_ = 0;
};

/// Every height of tile, and some that take several.
std::vector<int> ragged_offsets() {
  std::vector<int> offsets = {0, 0};
  for (const int rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 0, 25, 150})
    offsets.push_back(offsets.back() + rows);
  return offsets;
}

/// The worst of any expert, with a workspace that starts full of NaN.
template <class Token, class Weight>
double product_error(Device device, const Weights& weights, const View<Weight>& stored,
                     Activation activation = Activation::silu) {
  const std::vector<int> offsets = ragged_offsets();
  const Array<Token> tokens = random_array<Token>({offsets.back(), stored.shape()[1]}, 2);
  const Array<Token> out({offsets.back(), stored.shape()[2]});
  Workspace workspace(gemm_workspace_bytes(stored.shape()[0], 2));
  std::memset(workspace.data(), 0xFF, workspace.bytes());
  grouped_gemm(tokens, weights, View<const int>(offsets), out, {.activation = activation},
               {.threads = 2, .workspace = &workspace}, device);
  double worst = 0;
  for (Index expert = 0; expert < stored.shape()[0]; ++expert) {
    if (offsets[expert] == offsets[expert + 1]) continue;
    Distance distance;
    for (Index row = offsets[expert]; row < offsets[expert + 1]; ++row) {
      std::vector<double> expected = exact_row(&tokens(row, 0), stored, expert);
      for (double& value : expected) value = exact(activation, value);
      distance.add(&out(row, 0), expected);
    }
    if (!(distance.value() <= worst)) worst = std::isnan(distance.value()) ? 1 : distance.value();
  }
  return worst;
}

constexpr Index kExperts = 17;

/// A format that floats cannot be packed into gets random bytes, but for the bits that would make
/// its scales infinite.
Packed random_packed(Format format, Index experts, Index depth, Index columns) {
  if (info_of(format).is_tuned)
    return Packed(random_array({experts, depth, columns}, 2, 0.1F), format);
  std::vector<std::byte> bytes(bytes_for(format, experts * depth * columns));
  for (std::size_t i = 0; const float x : noise(std::ssize(bytes))) {
    bytes[i] = static_cast<std::byte>(static_cast<int>(x * 65536) & (i % 2 == 1 ? 0xBB : 0xFF));
    ++i;
  }
  return Packed::from_gguf(bytes, format, {experts, columns, depth});
}

using MoeOn = testing::TestWithParam<Device>;
INSTANTIATE_TEST_SUITE_P(Devices, MoeOn, testing::ValuesIn(test::devices()));

template <class Token, class Weight>
void expect_every_order(Device device, double limit) {
  for (const auto& [depth, width] : {std::pair<Index, Index>{531, 177}, {2080, 64}, {3, 5}}) {
    const auto values = random_array<Weight>({kExperts, depth, width}, 1, 0.1F);
    const View<Weight> transposed(values.data(), values.shape(), {depth * width, 1, depth});
    const View<Weight> backwards(&values(0, 0, width - 1), values.shape(),
                                 {depth * width, width, -1});
    for (const View<Weight>& weights : {View<Weight>(values), transposed, backwards}) {
      EXPECT_LE(product_error<Token>(device, weights, weights), limit) << depth;
      if (!device.is_cpu() && depth > 3) continue;  // A GPU only unpacks them.
      EXPECT_LE(product_error<Token>(device, Packed(weights), weights), limit) << depth;
    }
  }
}

TEST_P(MoeOn, MultipliesFloatsInEveryOrder) { expect_every_order<float, float>(GetParam(), 2e-6); }

TEST_P(MoeOn, MultipliesSixteenBitWeightsInEveryOrder) {
  expect_every_order<float, Float16>(GetParam(), 2e-6);
  expect_every_order<float, BFloat16>(GetParam(), 2e-6);
}

TEST_P(MoeOn, MultipliesSixteenBitsByThemselvesInEveryOrder) {
  expect_every_order<BFloat16, BFloat16>(GetParam(), 4e-3);
}

TEST_P(MoeOn, TakesSixteenBitTokensAndEveryActivation) {
  const Array<float> weights = random_array({kExperts, 300, 99}, 1, 0.3F);
  EXPECT_LE(product_error<Float16>(GetParam(), weights, weights), 5e-4);
  EXPECT_LE(product_error<BFloat16>(GetParam(), weights, weights), 4e-3);
  for (const char* name : {"none", "relu", "gelu", "gelu_tanh"})
    EXPECT_LE(product_error<float>(GetParam(), weights, weights, parse_activation(name)), 2e-6)
        << name;
}

/// Views of memory that is on the device, against dense copies of them. `rows` sets the tiles.
template <class T>
void expect_strides_change_nothing(Device device, Index rows) {
  const auto pool = [&](unsigned seed) {
    return to_device(random_array<T>({60000}, seed), device);
  };
  const Array<T> operands = pool(1);
  const Array<int> offsets =
      to_device(View<const int>(std::vector{0, -1, 3, -1, static_cast<int>(rows) - 2}), device);
  // Aligned, with gaps and ragged ends; the same but for one element; transposed; backwards.
  for (const auto& [start, token_strides, weight_strides] :
       {std::tuple<Index, Strides, Strides>{0, {80, 1}, {11000, 144, 1}},
        {1, {80, 1}, {11000, 144, 1}},
        {0, {1, rows}, {11000, 1, 80}},
        {0, {-80, -1}, {-11000, 1, -80}}}) {
    const View<T> tokens(operands.data() + 15000 + start, {rows, 75}, token_strides, device);
    const View<T> weights(operands.data() + 30000 + start, {2, 75, 133}, weight_strides, device);
    const GemmOptions gemm{.bias = View<T>(operands.data() + 999, {2, 133}, {1, -3}, device)};
    const View<int> every_other(offsets.data(), {3}, {2}, device);
    const Array<T> results = pool(2);
    std::vector<T> expected = values_of(results);
    grouped_gemm(to_device(tokens, device), to_device(weights, device), every_other,
                 View<T>(&expected[start], {rows, 133}, {1, rows + 1}), gemm);
    grouped_gemm(tokens, weights, every_other,
                 View<T>(results.data() + start, {rows, 133}, {1, rows + 1}, device), gemm);
    EXPECT_TRUE(same_bits(values_of(results), expected)) << to_string(weight_strides) << rows;
  }
}

TEST_P(MoeOn, TakesAnyStridesOnItsDevice) {
  if (GetParam().is_cpu()) GTEST_SKIP() << "on the CPU each order has a rounding of its own";
  for (const Index rows : {13, 140}) {
    expect_strides_change_nothing<float>(GetParam(), rows);
    expect_strides_change_nothing<Float16>(GetParam(), rows);
  }
}

/// The model would give a product this small only the lowest.
template <class T>
void expect_every_tiling(Device device, bool runs_along_depth, double limit) {
  constexpr Index kDepth = 200;
  constexpr Index kWidth = 136;
  const std::vector<int> starts = {0, 3, 3, 150, 191};
  const Array<T> tokens = random_array<T>({starts.back(), kDepth}, 1);
  const Array<T> values = random_array<T>({4, kDepth, kWidth}, 2, 0.1F);
  const Strides strides = runs_along_depth ? Strides{kDepth * kWidth, 1, kDepth} : values.strides();
  const View<T> weights(values.data(), values.shape(), strides);
  const std::array there = {to_device(tokens, device), to_device(values, device)};
  const Array<int> offsets = to_device(View<const int>(starts), device);
  const Array<T> out({starts.back(), kWidth}, device);
  const Product product{.tokens = there[0],
                        .weights = View<T>(there[1].data(), values.shape(), strides, device),
                        .offsets = offsets,
                        .bias = std::nullopt,
                        .out = out,
                        .may_round = true};
  for (const Variant& variant : candidates(product)) {
    gpu::Staging staging(device, {});
    copy(random_array<T>(out.shape(), 3), View<T>(out));
    launch(product, variant, staging, {});
    const Array<T> result = to_device(out, Device::cpu());
    Distance distance;
    for (Index expert = 0; expert < 4; ++expert) {
      for (Index row = starts[expert]; row < starts[expert + 1]; ++row)
        distance.add(&result(row, 0), exact_row(&tokens(row, 0), weights, expert));
    }
    EXPECT_LE(distance.value(), limit) << to_string(variant);
  }
}

TEST_P(MoeOn, MultipliesWithEveryTiling) {
  if (GetParam().is_cpu()) GTEST_SKIP() << "the CPU has no tilings to choose from";
  for (const bool runs_along_depth : {true, false}) {
    expect_every_tiling<float>(GetParam(), runs_along_depth, 2e-6);
    expect_every_tiling<BFloat16>(GetParam(), runs_along_depth, 4e-3);
  }
}

TEST(Moe, MultipliesQuantizedWeights) {
  for (const Format format : {Format::q8_0, Format::q4_0}) {
    const Packed packed(random_array({kExperts, 608, 177}, 1, 0.1F), format);
    EXPECT_LE(product_error<float>(Device::cpu(), packed, packed.dequantize()), 1e-2)
        << to_string(format);
  }
}

/// A product by 1 widens a value and rounds it again, in SIMD registers.
template <class Half>
void expect_conversions_agree() {
  constexpr Index kCount = 1 << 16;
  const Array<Half> all({1, kCount});
  for (Index i = 0; i < kCount; ++i) all(0, i).bits = i;
  const Array<float> one({1, 1});
  one(0, 0) = 1;
  const Array<float> wide({1, kCount});
  matmul(one, all, wide);
  for (Index i = 0; i < kCount; ++i) {
    const auto value = static_cast<float>(all(0, i));
    ASSERT_TRUE(std::isnan(value) ? std::isnan(wide(0, i)) : wide(0, i) == value) << i;
    ASSERT_TRUE(std::isnan(value) ? std::isnan(static_cast<float>(Half(value)))
                                  : Half(value).bits == i);
  }
  // Half way to the next value up goes to the even one of the two.
  const Index finite = Half(INFINITY).bits;
  for (Index i = 0; i + 1 < finite; ++i) wide(0, i) += (wide(0, i + 1) - wide(0, i)) / 2;
  matmul(one, wide, all);
  for (Index i = 0; i + 1 < finite; ++i) {
    ASSERT_EQ(all(0, i).bits, i + i % 2);
    ASSERT_EQ(Half(wide(0, i)).bits, i + i % 2);
  }
  EXPECT_TRUE(std::isnan(static_cast<float>(all(0, finite + 1))));
}

TEST(Moe, ConvertsEverySixteenBitValue) {
  expect_conversions_agree<Float16>();
  expect_conversions_agree<BFloat16>();
  EXPECT_EQ(Float16(65519.0F).bits, 0x7BFF);
  EXPECT_EQ(Float16(-65520.0F).bits, 0xFC00);
  EXPECT_EQ(BFloat16(1.0F).bits, 0x3F80);
}

TEST(Moe, GivesAPackedRowTheSameBitsInAnyBatch) {
  for (const Format format : kFormats) {
    const Index depth = round_up(544, info_of(format).blocks.terms);
    const Array<float> tokens = random_array({160, depth}, 1);
    const Packed packed = random_packed(format, 1, depth, 70);
    const auto first_row = [&](Index rows) {
      const Array<float> out({rows, 70});
      matmul(View<float>(tokens.data(), {rows, depth}), packed, out, {.compute = Compute::bf16});
      return std::vector(out.data(), out.data() + 70);
    };
    const std::vector<float> expected = first_row(160);
    for (Index rows = 1; rows < 15; ++rows)
      EXPECT_TRUE(same_bits(first_row(rows), expected)) << to_string(format) << rows;
  }
}

/// One expert of every height up to 17, with the given kernels.
template <class Token>
Array<float> product_by(const GemmKernels& kernels, const Array<Token>& tokens,
                        const Weights& weights) {
  std::vector<Index> offsets = {0};
  for (Index rows = 1; rows <= kExperts; ++rows) offsets.push_back(offsets.back() + rows);
  Array<float> out({offsets.back(), weights.shape()[2]});
  Workspace workspace(gemm_scratch_bytes(kExperts, 1));
  std::memset(workspace.data(), 0xFF, workspace.bytes());
  run_gemm({.tokens = Matrix(tokens),
            .experts = Experts(weights),
            .may_round = true,
            .out = Matrix(out)},
           offsets, 1, Arena(workspace.data()), kernels);
  return out;
}

constexpr Index kEveryHeight = kExperts * (kExperts + 1) / 2;

/// The worst of any row.
template <class Token, class Weight>
double error_of(const Array<float>& out, const Array<Token>& tokens, const View<Weight>& stored) {
  double worst = 0;
  for (Index expert = 0, row = 0; expert < kExperts; ++expert) {
    for (Index i = 0; i <= expert; ++i, ++row) {
      Distance distance;
      distance.add(&out(row, 0), exact_row(&tokens(row, 0), stored, expert));
      worst = std::isnan(distance.value()) ? 1 : std::max(worst, distance.value());
    }
  }
  return worst;
}

/// Integers of any width hold -1, 0 and 1 exactly, so a product has no error but float32's.
Array<float> whole_tokens(Index depth) {
  Array<float> tokens = random_array({kEveryHeight, depth}, 3, 2);
  for (Index i = 0; i < tokens.size(); ++i)
    tokens.data()[i] = std::clamp(std::round(tokens.data()[i]), -1.0F, 1.0F);
  return tokens;
}

TEST(Moe, MultipliesEveryPackedFormatOfIntegers) {
  for (const Format format : kFormats) {
    if (!is_quantized(format)) continue;
    const Index depth = round_up(288, info_of(format).blocks.terms);
    const Packed packed = random_packed(format, kExperts, depth, 70);
    const Array<float> tokens = whole_tokens(depth);
    EXPECT_LE(error_of(product_by(gemm_kernels(), tokens, packed), tokens, packed.dequantize()),
              2e-6)
        << to_string(format);
  }
}

TEST(Moe, HasTilesForEachIntegerInstruction) {
  const auto models = simd::dispatch<InstructionModels>();
  for (const Format format : InstructionModels::kFormats) {
    const Index depth = round_up(288, info_of(format).blocks.terms);
    const Packed packed = random_packed(format, kExperts, depth, 40);
    const Array<float> tokens = whole_tokens(depth);
    for (const auto use : {models.vnni, models.neon}) {
      GemmKernels kernels = gemm_kernels();
      use(kernels);
      EXPECT_LE(error_of(product_by(kernels, tokens, packed), tokens, packed.dequantize()), 2e-6)
          << to_string(format);
    }
  }
}

TEST(Moe, HasTilesForBfloat16Instructions) {
  GemmKernels kernels = gemm_kernels();
  simd::dispatch<InstructionModels>().bf16(kernels);
  constexpr Index kDepth = 301;
  constexpr Index kColumns = 53;
  const auto tokens = random_array<BFloat16>({kEveryHeight, kDepth}, 1);
  const auto values = random_array<BFloat16>({kExperts, 2 * kDepth * kColumns}, 2);
  for (const auto& [down, across] :
       {std::pair<Index, Index>(kColumns, 1), {1, kDepth}, {2 * kColumns, 2}}) {
    const View<BFloat16> plain(values.data(), {kExperts, kDepth, kColumns},
                               {values.shape()[1], down, across});
    for (const Weights& weights : {Weights(plain), Weights(Packed(plain))})
      EXPECT_LE(error_of(product_by(kernels, tokens, weights), tokens, plain), 2e-6) << down;
  }
  const Array<float> wide = random_array({kEveryHeight, kDepth}, 1);
  const Packed packed(View<BFloat16>(values.data(), {kExperts, kDepth, kColumns}));
  EXPECT_TRUE(same_bits(values_of(product_by(kernels, wide, packed)),
                        values_of(product_by(kernels, tokens, packed))));
}

TEST(Moe, ReadsNothingButTheWeightsOfBusyExperts) {
  constexpr Index kSpan = 1 << 16;  // A multiple of any page size.
  void* const memory = mmap(nullptr, 3 * kSpan, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto* const middle = static_cast<BFloat16*>(memory) + kSpan / 2;
  ASSERT_EQ(mprotect(middle, kSpan, PROT_READ | PROT_WRITE), 0);
  std::fill_n(middle, kSpan / 2, BFloat16(1.0F));
  constexpr Index kDepth = 75;
  constexpr Index kWidth = 41;
  for (const Strides& strides : {Strides{kSpan / 2, kWidth, 1}, Strides{kSpan / 2, 1, kDepth}}) {
    for (const int rows : {1, 40}) {
      const View<BFloat16> weights(middle - kDepth * kWidth, {3, kDepth, kWidth}, strides);
      const std::vector<float> ones(rows * kDepth, 1);
      const std::array offsets = {0, 0, rows, rows};
      const Array<float> out({rows, kWidth});
      grouped_gemm(View<const float>(ones.data(), {rows, kDepth}), weights,
                   View<const int>(offsets), out);
      EXPECT_EQ(std::count(out.data(), out.data() + out.size(), kDepth), out.size());
    }
  }
  munmap(memory, 3 * kSpan);
}

TEST(Moe, NeedsLittleScratch) {
  EXPECT_LT(gemm_workspace_bytes(1024, 1), 1 << 20);
  const Array<float> a = random_array({2, 2}, 1);
  Workspace small(64);
  EXPECT_TRUE(refuses([&] { matmul(a, a, Array<float>({2, 2}), {}, {.workspace = &small}); },
                      "workspace has 64 bytes"));
}

TEST(Moe, NeedsNoMoreWorkspaceForFewerTokens) {
  const Layer layer{Array<float>({1, 2048, 64}), Array<float>({1, 32, 2048})};
  for (Index tokens = 0; tokens < 20000; tokens += 100)
    EXPECT_LE(layer.workspace_bytes({tokens, 8}), layer.workspace_bytes({tokens + 100, 8}));
}

TEST_P(MoeOn, RunsALayerAsItsPartsWouldAndAllocatesNothing) {
  constexpr Index kTokens = 50;
  const Array<float> gate_up = random_array({4, 256, 2 * 224}, 1, 0.1F);
  const Array<float> down = random_array({4, 224, 256}, 2, 0.1F);
  const Array<float> tokens = random_array({kTokens, 256}, 3);
  const Array<std::int32_t> ids({kTokens, 2});
  const Array<float> probs({kTokens, 2});
  route(random_array({kTokens, 4}, 4), ids, probs, {}, {}, GetParam());

  const Layer layer{Packed(gate_up), Packed(down), Activation::silu, GetParam()};
  const Array<float> out = layer(tokens, ids, probs, {.threads = 3});
  Distance distance;
  for (Index t = 0; t < kTokens; ++t) {
    std::vector<double> sums(256);
    for (Index j = 0; j < 2; ++j) {
      std::vector<double> hidden = exact_row(&tokens(t, 0), gate_up, ids(t, j));
      for (Index i = 0; i < 224; ++i)
        hidden[i] = exact(Activation::silu, hidden[i]) * hidden[224 + i];
      for (Index n = 0; const double value : exact_row(hidden.data(), down, ids(t, j)))
        sums[n++] += probs(t, j) * value;
    }
    distance.add(&out(t, 0), sums);
  }
  EXPECT_LE(distance.value(), 4e-6);

  const std::vector<float> expected = values_of(layer(tokens, ids, probs, {.threads = 1}));
  Workspace workspace(layer.workspace_bytes(ids.shape(), 3), GetParam());
  const std::vector nans(workspace.bytes(), std::byte{0xFF});
  copy(View<const std::byte>(nans),
       View<std::byte>(workspace.data(), {workspace.bytes()}, GetParam()));
  const Index before = test::allocations();
  layer.run(tokens, ids, probs, out, {.threads = 3, .workspace = &workspace});
  EXPECT_TRUE(!GetParam().is_cpu() || test::allocations() == before);
  EXPECT_TRUE(same_bits(values_of(out), expected));
}

TEST_P(MoeOn, PermutesAndUnpermutes) {
  const std::array<float, 2> tokens = {1, 10};
  const std::array<Index, 4> ids = {2, 0, -1, 2};
  const std::array<float, 4> probs = {1, 2, 3, 4};
  const Array<float> rows({4, 1});
  const Array<std::int32_t> offsets({4});
  const Array<std::int32_t> order({4});
  permute(View<const float>(tokens.data(), {2, 1}), View<const Index>(ids.data(), {2, 2}), rows,
          offsets, order, {}, GetParam());
  EXPECT_EQ(values_of(rows), (std::vector<float>{1, 1, 10, 10}));
  EXPECT_EQ(values_of(offsets), (std::vector{0, 1, 1, 3}));
  EXPECT_EQ(values_of(order), (std::vector{1, 0, 3, 2}));
  const Array<float> out({2, 1});
  unpermute(rows, order, View<const float>(probs.data(), {2, 2}), out, {}, GetParam());
  EXPECT_EQ(values_of(out), (std::vector<float>{3, 70}));
}

}  // namespace
}  // namespace twiddle::moe
