// What every GPU back end must do, beyond the kernels' own tests.
#include <numeric>

#include "devices.h"
#include "fft/gpu/axis_callbacks.h"
#include "gpu/builder.h"
#include "gpu/staging.h"
#include "op/estimate.h"
#include "support.h"
#include "twiddle/audio.h"
#include "twiddle/fft.h"

namespace twiddle::gpu {
namespace {

using test::noise;
using test::refuses;
using test::values_of;
using Complex64 = std::complex<float>;

using GpuOn = testing::TestWithParam<Device>;
INSTANTIATE_TEST_SUITE_P(Devices, GpuOn, testing::ValuesIn(test::gpus()));
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(GpuOn);

TEST_P(GpuOn, RunsLoopsBranchesAndSharedMemory) {
  const Kernel kernel = record("mirrored_sums", 64, [] {
    const Floats x = input("x");
    const Floats y = output("y");
    const Floats sums = shared("sums", 64);
    const Variable sum(Float(0));
    repeat(0, thread_index() + scalar("extra"), 1, [&](Int i) {
      when(
          equal(i % 2, 0), [&] { sum.set(sum.get() + x.load(i)); },
          [&] { sum.set(sum.get() - 0.5); });
    });
    sums.store(thread_index(), sum.get());
    barrier();
    y.store(thread_index(), sums.load(63 - thread_index()));
  });
  const Buffer threes = upload_table(std::vector<float>(70, 3), GetParam());
  const Array<float> y({64}, GetParam());
  const Program& program = runtime_for(GetParam()).compile(kernel);
  const auto refuses = [&](std::initializer_list<Argument> more, std::string_view words) {
    Arguments arguments = {{"x", threes}, {"y", y.buffer()}};
    return test::refuses([&] { program.launch(1, arguments.add(more), {}); }, words,
                         ErrorKind::device_failure);
  };
  EXPECT_TRUE(refuses({}, "mirrored_sums lacks the scalar extra"));
  EXPECT_TRUE(refuses({{"extra", threes}}, "lacks the scalar extra"));
  EXPECT_TRUE(refuses({{"extra", 2.0}}, "gives a real for extra"));
  EXPECT_TRUE(refuses({{"extra", 2}, {"extra", 3}}, "surplus argument, extra"));
  EXPECT_TRUE(refuses({{"extra", 2}, {"sums", threes}}, "surplus argument, sums"));
  program.launch(1, {{"extra", 2}, {"y", y.buffer()}, {"x", threes}}, {});
  const std::vector<float> sums = values_of(y);
  for (int i = 0; i < 64; ++i) {
    const int terms = 63 - i + 2;
    const int odd_terms = terms / 2;
    EXPECT_EQ(sums[i], 3.0 * (terms - odd_terms) - 0.5 * odd_terms);
  }
}

TEST_P(GpuOn, RunsMoreGroupsThanOneDimensionHolds) {
  constexpr Index kGroups = 70001;
  const Kernel kernel = record("count", 1, [] {
    const Ints y("y", Space::output);
    y.store(group_index(), y.load(group_index()) + group_index());
  });
  const Array<std::int32_t> y =
      to_device(View<const std::int32_t>(std::vector<std::int32_t>(kGroups + 1)), GetParam());
  runtime_for(GetParam()).compile(kernel).launch(kGroups, {{"y", y.buffer()}}, {});
  const std::vector<std::int32_t> counts = values_of(y);
  for (Index i = 0; i <= kGroups; ++i) ASSERT_EQ(counts[i], i % kGroups);
}

TEST_P(GpuOn, TransformsTheLongestLengthInTheLeastSharedMemory) {
  const fft::LineSchedule schedule = fft::make_line_schedule({4096}, kLeastWebGpuLimits);
  ASSERT_TRUE(schedule.passes.at(0).is_split);
  const std::vector<Complex64> signal = noise<Complex64>(4096);
  const Array<Complex64> data = to_device(View<const Complex64>(signal), GetParam());
  const Buffer twiddles = upload_reals(make_twiddles(schedule.passes[0]), GetParam());
  Arguments arguments = {{"source", data.buffer()},
                         {"result", data.buffer()},
                         {"twiddles", twiddles},
                         {"source_stride", 1},
                         {"result_stride", 1},
                         {"scale", 1},
                         {"exponent_sign", 1},
                         {"moves_pairs", 0},
                         {"first_line", 0},
                         {"lines_ahead", 0},
                         {"lines", 1}};
  for (const char* unused : {"factors", "roots", "chirp", "untangling", "work", "ordered"})
    arguments.add({{unused, Binding()}});
  fft::AxisWalk::describe(arguments, {});
  runtime_for(GetParam())
      .compile(
          make_line_kernels(schedule, axis_use(fft::Kind::complex, 4096, fft::Direction::forward))
              .at(0))
      .launch(1, arguments, {});
  EXPECT_EQ(values_of(data),
            values_of(fft::Plan<Complex64>({4096}, {-1}, GetParam()).forward(signal)));
}

TEST_P(GpuOn, CopiesStridedViewsAndLeavesTheGapsAlone) {
  const Array<float> memory = to_device(View<const float>(std::vector<float>(6, 9)), GetParam());
  const std::vector<float> values = {1, 2, 3};
  copy(View<const float>(&values[2], {3}, {-1}),
       View<float>(memory.data() + 1, {3}, {2}, GetParam()));
  EXPECT_EQ(values_of(memory), (std::vector<float>{9, 3, 9, 2, 9, 1}));
  EXPECT_EQ(values_of(to_device(View<float>(memory.data() + 5, {3}, {-2}, GetParam()), GetParam())),
            values);
}

TEST_P(GpuOn, CopiesPartsOfWords) {
  std::vector<std::uint8_t> expected(14, 9);
  const Array<std::uint8_t> bytes = to_device(View<const std::uint8_t>(expected), GetParam());
  for (const auto& [first, count] : {std::pair<Index, Index>{1, 2}, {3, 10}, {4, 5}, {13, 1}}) {
    std::iota(&expected[first], &expected[first] + count, 10 * first);
    const View<std::uint8_t> part(bytes.data() + first, {count}, GetParam());
    copy(View<const std::uint8_t>(&expected[first], {count}), part);
    EXPECT_EQ(values_of(bytes), expected);
    EXPECT_EQ(to_device(part, Device::cpu())(count - 1), expected[first + count - 1]);
  }
  const Array<std::int16_t> shorts = to_device(
      View<const std::int16_t>(std::vector<std::int16_t>{1, -2, 3, 4, 5, 6, 7}), GetParam());
  copy(View<std::int16_t>(shorts.data(), {2}, GetParam()),
       View<std::int16_t>(shorts.data() + 6, {2}, {-3}, GetParam()));
  EXPECT_EQ(values_of(shorts), (std::vector<std::int16_t>{1, -2, 3, -2, 5, 6, 1}));
}

TEST_P(GpuOn, StaysUsableAfterRunningOutOfMemory) {
  EXPECT_TRUE(refuses([] { return Array<float>({Index{1} << 42}, GetParam()); }, "cannot allocate",
                      ErrorKind::out_of_memory));
  const std::vector<float> ones(8, 1);
  const fft::Plan<float> huge({Index{1} << 38, 8}, {-1}, GetParam());
  EXPECT_TRUE(refuses([&] { huge.forward({ones.data(), huge.shape(), {0, 1}}); }, "cannot allocate",
                      ErrorKind::out_of_memory));
  EXPECT_EQ(fft::Plan<float>({8}, {-1}, GetParam()).forward(ones)(0), Complex64(8));
}

TEST_P(GpuOn, SaysWhatItCannotDoAndFallsBack) {
  const std::string name = to_string(GetParam());
  if (GetParam().kind == DeviceKind::webgpu) {
    EXPECT_TRUE(refuses([] { return fft::Plan<double>({8}, {-1}, GetParam()); }, "has no float64",
                        ErrorKind::unsupported_type));
  }
  EXPECT_TRUE(refuses([] { return fft::Plan<float>({Index{1} << 33}, {-1}, GetParam()); },
                      "expected at most"));
  EXPECT_TRUE(refuses([] { return Array<float>({1}, {GetParam().kind, 99}); }, ":99 is unavailable",
                      ErrorKind::unavailable));

  const audio::Recipe prime{.n_fft = 17, .hop_length = 8, .n_mels = 2};
  EXPECT_TRUE(refuses([&] { return audio::LogMel(prime, name); }, "cannot take frames of 17"));
  const audio::LogMel mel(prime, name + ",cpu");
  EXPECT_EQ(mel.device(), Device::cpu());
  EXPECT_TRUE(mel.placement().starts_with(
      name + (find_gpu(GetParam())->is_software ? " is software" : " cannot take frames of 17")));
  EXPECT_TRUE(refuses([&] { mel(Array<float>({170}, GetParam())); }, "but the plan is on cpu"));
}

}  // namespace
}  // namespace twiddle::gpu
