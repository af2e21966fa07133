#include "devices.h"
#include "spectral/cpu/schedule.h"
#include "spectral/reference.h"
#include "support.h"

namespace twiddle::spectral {
namespace {

using Exact = std::complex<double>;

template <class T>
std::vector<Exact> plane_of(const View<T>& array, Index z) {
  std::vector<Exact> plane;
  for (Index y = 0; y < array.shape()[0]; ++y) {
    for (Index x = 0; x < array.shape()[1]; ++x) plane.emplace_back(array(y, x, z));
  }
  return plane;
}

template <class T>
double bracket_error(const Shape& shape, const BracketOptions& options, Device device) {
  const Bracket<T> bracket(shape, options, device);
  const Index size = bracket.array_shape().elements();
  const std::vector<T> values = test::noise<T>(2 * size);
  const View<const T> phi(values.data(), bracket.array_shape());
  const View<const T> g(values.data() + size, bracket.array_shape());
  const Array<T> out = bracket(phi, g);
  double error = 0;
  double total = 0;
  for (Index z = 0; z < shape[2]; ++z) {
    const auto expected = spectral::reference_bracket({shape[0], shape[1], options},
                                                      plane_of(phi, z), plane_of(g, z));
    const auto actual = plane_of(out, z);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      error += std::norm(actual[i] - expected[i]);
      total += std::norm(expected[i]);
    }
  }
  return std::sqrt(error / total);
}

using BracketOn = testing::TestWithParam<Device>;
INSTANTIATE_TEST_SUITE_P(Devices, BracketOn, testing::ValuesIn(test::devices()));

TEST_P(BracketOn, MatchesFloat64WithEveryKindOfStageAndLane) {
  const std::vector<Shape> shapes = {{6, 4, 2},   {32, 64, 16}, {96, 20, 17}, {10, 7, 3},
                                     {15, 9, 31}, {128, 72, 1}, {37, 17, 16}, {34, 131, 1},
                                     {4, 8, 48},  {40, 24, 1},  {300, 10, 5}, {9, 270, 2}};
  std::vector<std::pair<Shape, int>> cases;
  for (const Shape& shape : shapes) {
    for (const int flags : {0, 1, 2, 3}) cases.emplace_back(shape, flags);
  }
  for (const auto& [shape, flags] : test::sample(cases, GetParam())) {
    const BracketOptions options{.lengths = {3, 50}, .dealias = flags % 2 == 1, .real = flags > 1};
    SCOPED_TRACE(to_string(shape) + " with flags " + std::to_string(flags));
    EXPECT_LT(bracket_error<std::complex<float>>(shape, options, GetParam()), 6e-7);
    if (!test::has_double(GetParam())) continue;
    EXPECT_LT(bracket_error<Exact>(shape, options, GetParam()), 1e-14);
  }
}

TEST_P(BracketOn, GivesTheGoldenState) {
  if (!test::has_double(GetParam())) GTEST_SKIP() << "the device has no float64";
  const Array<Exact> g({2, 3, 6, 4, 2});
  for (Index i = 0; i < g.size(); ++i) {
    const auto at = [&](int axis) {
      return static_cast<double>(i / g.strides()[axis] % g.shape()[axis]);
    };
    const double theta =
        0.41 * (at(0) + 1) + 0.29 * (at(1) + 1) + 0.17 * at(2) + 0.23 * at(3) + 0.31 * (at(4) + 1);
    g.data()[i] = Exact(std::sin(theta), std::cos(1.7 * theta) / 2) /
                  (1 + at(0) + at(1) + at(2) / 4 + at(3) / 2 + at(4));
  }
  const auto sum_of_squares = [](const Array<Exact>& array) {
    double sum = 0;
    for (const Exact value : test::values_of(array)) sum += std::norm(value);
    return sum;
  };
  const Bracket<Exact> bracket(g.shape(), {}, GetParam());
  for (int step = 0; step < 4; ++step)
    bracket.run(bracket.field(g), g, g, {.scale = -0.005, .accumulate = true});
  EXPECT_NEAR(sum_of_squares(g), 17.74619023, 1e-8);
  EXPECT_NEAR(sum_of_squares(bracket.field(g)), 1.880986263, 1e-9);
  EXPECT_NEAR(std::sqrt(sum_of_squares(bracket.rhs(g)) / g.size()), 5.960971842e-3, 1e-12);
}

TEST_P(BracketOn, FindsTheLargestGradients) {
  if (!test::has_double(GetParam())) GTEST_SKIP() << "the device has no float64";
  for (const Index nz : {1, 16}) {
    for (const bool real : {false, true}) {
      // 2 cos(3x) + cos(y / 2) in the last plane.
      const Bracket<Exact> bracket(
          {8, 12, nz}, {.lengths = {4 * std::numbers::pi, 2 * std::numbers::pi}, .real = real},
          GetParam());
      std::vector<Exact> values(bracket.array_shape().elements());
      const View<Exact> phi(values.data(), bracket.array_shape());
      phi(0, 3, nz - 1) = phi(0, 9, nz - 1) = 96;
      phi(1, 0, nz - 1) = phi(real ? 1 : 7, 0, nz - 1) = 48;
      EXPECT_NEAR(bracket.max_gradient(phi).x, 6, 1e-14);
      EXPECT_NEAR(bracket.max_gradient(phi).y, 0.5, 1e-14);
    }
  }
}

TEST_P(BracketOn, TakesAnyStridesOnItsDeviceAndRunsInPlace) {
  using T = std::complex<float>;
  const Bracket<T> bracket({2, 3, 6, 4, 5}, {.dealias = true, .z_chunk = 2}, GetParam());
  const std::vector<T> values = test::noise<T>(2000);
  Workspace workspace(bracket.workspace_bytes(), GetParam());
  for (const Strides& strides :
       {Strides{400, 130, 21, 5, 1}, {1, 2, 6, 36, 144}, {-400, 120, -20, 5, -1}}) {
    const Array<T> memory = to_device(View<const T>(values), GetParam());
    const View<T> g(memory.data() + 1000, bracket.shape(), strides, GetParam());
    std::vector<T> expected = values;
    copy(bracket.rhs(to_device(g, Device::cpu())),
         View<T>(&expected[1000], bracket.shape(), strides));
    bracket.rhs(g, g, {.workspace = &workspace});
    EXPECT_EQ(test::values_of(memory), expected) << to_string(strides);
  }
}

TEST(Bracket, AllocatesNothingWithAWorkspaceAndRefusesASmallOne) {
  using T = std::complex<float>;
  const Bracket<T> bracket({2, 3, 32, 24, 20}, {.dealias = true});
  const std::vector<T> values = test::noise<T>(bracket.shape().elements());
  const View<const T> g(values.data(), bracket.shape());
  const Array<T> expected = bracket.rhs(g, {.threads = 3});
  const Array<T> out(g.shape());
  Workspace workspace(bracket.workspace_bytes(2));
  const Index before = test::allocations();
  bracket.rhs(g, out, {.threads = 2, .workspace = &workspace});
  EXPECT_EQ(test::allocations(), before);
  EXPECT_TRUE(test::same_bits(test::values_of(out), test::values_of(expected)));
  Workspace small(64);
  EXPECT_TRUE(
      test::refuses([&] { bracket.rhs(g, out, {.workspace = &small}); }, "workspace has 64 bytes"));
}

TEST(Bracket, SchedulesLanesAlongZOnlyWhereTheyFillAndFit) {
  const auto schedule = [](const Shape& shape, std::optional<Index> z_chunk = {}) {
    return make_schedule({shape, false, {.z_chunk = z_chunk}}, 8, 1);
  };
  EXPECT_EQ(to_string(schedule({4, 8, 64, 64, 32})), "8 lanes along z; 32 z planes at a time");
  EXPECT_EQ(to_string(schedule({4, 8, 64, 64, 32}, 20)), "8 lanes along z; 16 z planes at a time");
  EXPECT_EQ(to_string(schedule({4, 8, 64, 64, 32}, 2)),
            "8 lanes along y, then x; 2 z planes at a time");
  EXPECT_FALSE(schedule({512, 512, 1}).has_lanes_along_z);
  EXPECT_FALSE(schedule({512, 512, 8}).has_lanes_along_z);
  EXPECT_TRUE(schedule({64, 512, 512, 8}).has_lanes_along_z);
}

}  // namespace
}  // namespace twiddle::spectral
