// What only the fake driver can see of the CUDA back end, and that the fake driver sees what it
// claims to.
#include "cuda_counters.h"
#include "gpu/builder.h"
#include "gpu/runtime.h"
#include "support.h"
#include "twiddle/audio.h"
#include "twiddle/fft.h"

namespace twiddle::gpu {
namespace {

using test::counters;
using test::kCuda;
using test::noise;
using test::sector_efficiency;
using test::values_of;

/// Runs 64 threads over an array of 64 floats and a shared one.
void run_small(FunctionRef<void(const Floats&, const Floats&, Int)> body, Index floats = 64) {
  const Array<float> memory({floats}, kCuda);
  const Kernel kernel =
      record("small", 64, [&] { body(output("y"), shared("s", 64), thread_index()); });
  runtime_for(kCuda).compile(kernel).launch(1, {{"y", memory.buffer()}}, {});
  synchronize(kCuda);
}

TEST(FakeCuda, CatchesFaultyKernels) {
  const auto expect_fault = [](const char* words,
                               FunctionRef<void(const Floats&, const Floats&, Int)> body) {
    testing::internal::CaptureStderr();
    EXPECT_TRUE(test::refuses([&] { run_small(body); }, "error 719", ErrorKind::device_failure))
        << words;
    EXPECT_NE(testing::internal::GetCapturedStderr().find(words), std::string::npos) << words;
  };
  using F = const Floats&;
  expect_fault("out of bounds", [](F y, F, Int i) { y.store(i + 1, 0); });
  expect_fault("out of bounds", [](F, F s, Int i) { s.store(i + 1, 0); });
  expect_fault("misaligned", [](F y, F, Int) { y.store_pair(1, 0, 0); });
  expect_fault("never written", [](F y, F s, Int i) { y.store(i, s.load(i)); });
  expect_fault("race", [](F y, F s, Int i) {
    s.store(i, 0);
    y.store(i, s.load(i / 2));
  });
  expect_fault("barrier", [](F, F, Int i) { when(i < 5, [] { barrier(); }); });
}

TEST(FakeCuda, CatchesFaultyCopiesAndWarps) {
  const auto result_of = [](const std::string& body) {
    Kernel kernel;
    kernel.name = "faulty";
    kernel.group_threads = 32;
    kernel.arrays = {{"y", Space::output, Type::real}};
    kernel.handwritten = R"(extern "C" __global__ void __launch_bounds__(32, 1) faulty(float* y) {
      __shared__ __align__(16) float s[128];
      unsigned words[4];
      copy_async(s + 4 * threadIdx.x, y, 16);
      commit_copies();)" +
                         body + "}";
    const Array<float> y = to_device(View<const float>(std::vector<float>(8, 1)), kCuda);
    runtime_for(kCuda).compile(kernel).launch(1, {{"y", y.buffer()}}, {});
    return values_of(y).back();
  };
  EXPECT_EQ(result_of("wait_for_copies<0>(); y[7] = 2 * s[4 * threadIdx.x];"), 2);
  EXPECT_TRUE(std::isnan(result_of("wait_for_copies<1>(); y[7] = s[4 * threadIdx.x];")));
  for (const auto& [body, words] :
       {std::pair{"copy_async(s, y + 1, 4);", "misaligned"},
        {"wait_for_copies<0>(); y[7] = s[0];", "race"},
        {"__syncthreads(); if (threadIdx.x > 0) load_matrices<false>(words, s);", "some lanes"}}) {
    testing::internal::CaptureStderr();
    EXPECT_THROW(result_of(body), Error);
    EXPECT_NE(testing::internal::GetCapturedStderr().find(words), std::string::npos) << words;
  }
}

TEST(FakeCuda, MeasuresCoalescing) {
  for (const Index stride : {1, 2, 8}) {
    const auto scatter = [&](const Floats& y, const Floats&, Int i) { y.store(i * stride, 0); };
    EXPECT_EQ(sector_efficiency([&] { run_small(scatter, 512); }), 1.0 / stride);
  }
}

TEST(FakeCuda, CountsBytesAndBankConflicts) {
  for (const auto& [stride, turns] :
       {std::pair<int, int>{0, 1}, {1, 1}, {2, 2}, {3, 1}, {8, 8}, {32, 32}}) {
    const auto body = [stride = stride] {
      const Floats y = output("y");
      const Floats s = shared("s", 64 * 32);
      repeat(thread_index(), 64 * 32, 64, [&](Int i) { s.store(i, y.load(0)); });
      barrier();
      y.store(8 + thread_index(), s.load(thread_index() * stride));
    };
    const Array<float> memory({72}, kCuda);
    const Program& program = runtime_for(kCuda).compile(record("strided", 64, body));
    const FakeCudaLaunch launch =
        test::Traced([&] { program.launch(1, {{"y", memory.buffer()}}, {}); }).launches.at(0);
    EXPECT_EQ(launch.global_bytes, 32 + 64 * 4);
    EXPECT_EQ(launch.shared_accesses, 2 * (32 + 1));
    EXPECT_EQ(launch.bank_conflicts, 2 * (turns - 1)) << stride;
  }
}

TEST(Cuda, UsesTheSharedMemoryThatADeviceHas) {
  const auto body = [] {
    const Floats s = shared("s", 30000);
    s.store(29999, 1);
    output("y").store(0, s.load(29999));
  };
  const Array<float> y({1}, kCuda);
  runtime_for(kCuda).compile(record("roomy", 1, body)).launch(1, {{"y", y.buffer()}}, {});
  EXPECT_EQ(values_of(y)[0], 1);
  EXPECT_TRUE(test::refuses([&] { runtime_for(Device::cuda(1)).compile(record("roomy", 1, body)); },
                            "give a kernel its shared memory", ErrorKind::device_failure));
}

/// The second device has no pools, and its lines of 16384 points go a part at a time.
TEST(Cuda, GivesTheSameBitsOnASmallerDevice) {
  const std::vector<std::complex<float>> signal = noise<std::complex<float>>(16384);
  const auto spectrum_on = [&](Device device) {
    return values_of(fft::Plan<std::complex<float>>({16384}, {-1}, device).forward(signal));
  };
  EXPECT_EQ(spectrum_on(Device::cuda(1)), spectrum_on(kCuda));
}

TEST(Cuda, ReleasesWhatWasDropped) {
  for (const Device device : {kCuda, Device::cuda(1)}) {
    release_memory(device);
    const Index in_use = counters().bytes_in_use;
    fft::Plan<float>({64}, {-1}, device).forward(noise(64));
    EXPECT_GT(counters().bytes_in_use, in_use);
    release_memory(device);
    EXPECT_EQ(counters().bytes_in_use, in_use);
  }
}

template <class T>
void expect_coalesced(Index length) {
  const fft::Plan<T> plan({256, length}, {-1}, kCuda);
  const Array<T> signal(plan.shape(), kCuda);
  const Array<std::complex<float>> spectrum(plan.spectrum_shape(), kCuda);
  // Rows that do not start on a sector cost a warp one sector more than the eight that it fills.
  const double least = !std::is_floating_point_v<T> && length % 64 == 0 ? 1 : 0.8;
  EXPECT_GE(sector_efficiency([&] { plan.forward(signal, spectrum); }), least) << length;
  EXPECT_GE(sector_efficiency([&] { plan.inverse(spectrum, signal); }), least) << length;
}

TEST(Cuda, CoalescesTransforms) {
  for (const Index length : {3, 8, 25, 60, 64, 143, 256, 400, 1000, 1536}) {
    expect_coalesced<float>(length);
    expect_coalesced<std::complex<float>>(length);
  }
}

TEST(Cuda, CoalescesColumnsAndLongLines) {
  using T = std::complex<float>;
  for (const auto& [shape, axis] :
       {std::pair<Shape, int>{{3, 96, 32}, 1}, {{1024, 16}, 0}, {{2048, 16}, 0}, {{1, 32768}, 1}}) {
    const fft::Plan<T> plan(shape, {axis}, kCuda);
    const Array<T> data(shape, kCuda);
    EXPECT_EQ(sector_efficiency([&] { plan.forward(data, data); }), 1) << to_string(shape);
  }
}

TEST(Cuda, CoalescesLogMel) {
  const audio::LogMel mel(audio::whisper(), kCuda);
  const Array<float> samples = to_device(View<const float>(noise(32000)), kCuda);
  const FakeCudaLaunch launch = test::Traced([&] { mel(samples); }).launches.at(0);
  EXPECT_GE(launch.requested_bytes, 0.98 * launch.sector_bytes);
}

TEST(Cuda, RunsLogMelAsTwoLaunchesWithNoWaitAndNoAllocation) {
  const audio::LogMel mel(audio::whisper(), kCuda);
  const std::vector<float> values = noise(3 * 8000);
  const View<const float> on_host(values.data(), {3, 8000});
  const Array<float> samples = to_device(on_host, kCuda);
  const Array<float> features(mel.output_shape(samples.shape()), kCuda);
  Workspace workspace(mel.workspace_bytes(samples.shape()), kCuda);
  const Stream stream{&workspace};  // To the fake driver, any address names a stream.

  const FakeCudaCounters before = counters();
  mel.run(samples, features, {.workspace = &workspace, .stream = stream});
  EXPECT_EQ(counters().launches, before.launches + 2);
  EXPECT_EQ(counters().last_launch_stream, reinterpret_cast<std::intptr_t>(stream.handle));
  EXPECT_EQ(counters().allocations, before.allocations);
  mel.run(samples, features, {.stream = stream});
  EXPECT_EQ(counters().launches, before.launches + 4);
  EXPECT_EQ(counters().host_waits, before.host_waits);
  EXPECT_EQ(counters().context_depth, 0);
  EXPECT_EQ(values_of(to_device(features, Device::cpu(), stream)), values_of(mel(on_host)));
}

TEST(Cuda, RunsABatchOfTransformsAsOneLaunch) {
  const fft::Plan<float> plan({5, 7, 64}, {-1}, Device::cuda(1));
  const Array<float> signal(plan.shape(), plan.device());
  const Array<std::complex<float>> spectrum(plan.spectrum_shape(), plan.device());
  const FakeCudaCounters before = counters();
  plan.forward(signal, spectrum);
  EXPECT_EQ(counters().launches, before.launches + 1);
  EXPECT_EQ(counters().host_waits, before.host_waits);
  EXPECT_TRUE(
      test::refuses([&] { plan.forward(Array<float>(plan.shape(), kCuda)); }, "is on cuda:0"));
}

TEST(Cuda, DropsPlansAndArraysWithoutAWaitButNotWithoutLimit) {
  const Array<float> samples = to_device(View<const float>(noise(1600)), kCuda);
  std::optional<audio::LogMel> mel(std::in_place, audio::whisper(), kCuda);
  const Index waits = counters().host_waits;
  (*mel)(samples);
  mel.reset();
  EXPECT_EQ(counters().host_waits, waits);
  const Index in_use = counters().bytes_in_use;
  for (int i = 0; i < 9000; ++i) const Buffer dropped(1000, 1, kCuda);
  EXPECT_LT(counters().bytes_in_use, in_use + 8000 * 1000);
}

TEST(Cuda, FreesWhatItTookWhenARunIsOutOfMemory) {
  const std::vector<float> samples = noise(480000);
  const auto bytes_in_use = [] {  // Running out frees what was put aside.
    for (const int index : {0, 1})
      EXPECT_THROW(Buffer(Index{1} << 40, 1, Device::cuda(index)), Error);
    return counters().bytes_in_use;
  };
  bytes_in_use();  // The plan then lies at the start of memory.
  const audio::LogMel mel(audio::whisper(), kCuda);
  const Index in_use = bytes_in_use();
  {
    const Buffer hog((Index{254} << 20) - in_use, 1, kCuda);  // Leaves room for the samples alone.
    EXPECT_TRUE(
        test::refuses([&] { mel(samples); }, "allocate 960000 bytes", ErrorKind::out_of_memory));
  }
  EXPECT_EQ(bytes_in_use(), in_use);
  EXPECT_EQ(mel(noise(1600)).size(), 800);
}

}  // namespace
}  // namespace twiddle::gpu
