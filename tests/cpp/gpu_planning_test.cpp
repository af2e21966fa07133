// The GPU code that needs no device.
#include <numeric>

#include <fmt/format.h>

#include "audio/mel/gpu/mel_kernel.h"
#include "audio/mel/recipe.h"
#include "core/environment.h"
#include "core/file.h"
#include "fft/gpu/plane_kernel.h"
#include "folder.h"
#include "gpu/builder.h"
#include "gpu/cuda/architecture.h"
#include "gpu/disk_cache.h"
#include "gpu/printer.h"
#include "moe/gpu/tiling.h"
#include "spectral/gpu/schedule.h"
#include "support.h"

namespace twiddle::gpu {
namespace {

/// What is left of `length` without its prime factors up to 13.
Index rough_part(Index length) {
  while (std::gcd(length, 30030) > 1) length /= std::gcd(length, 30030);
  return length;
}

TEST(GroupSchedule, FitsEverySmoothLengthInTheLeastAdapter) {
  int smooth = 0;
  for (Index length = 2; length <= fft::kLongestInGroup; ++length) {
    if (!fft::is_group_length(length)) continue;
    ++smooth;
    const fft::GroupSchedule schedule = fft::make_group_schedule(length, kLeastWebGpuLimits);
    EXPECT_EQ(
        std::accumulate(schedule.radices.begin(), schedule.radices.end(), 1, std::multiplies()),
        length);
    for (const Kernel& kernel :
         {fft::make_line_kernels(fft::make_line_schedule({length}, kLeastWebGpuLimits),
                                 axis_use(fft::Kind::complex, length, fft::Direction::forward))
              .at(0),
          audio::make_log_mel_kernel({.n_fft = length}, audio::make_frame_rule({.n_fft = length}),
                                     kLeastWebGpuLimits)}) {
      EXPECT_LE(kernel.shared_bytes(), kLeastWebGpuLimits.shared_bytes) << kernel.name;
      EXPECT_TRUE(kernel.group_threads >= 1 &&
                  kernel.group_threads <= kLeastWebGpuLimits.group_threads)
          << kernel.name;
    }
  }
  EXPECT_EQ(smooth, 489);
  EXPECT_EQ(to_string(fft::make_group_schedule(4096, kH100Limits)),
            "4096 = 16 x 16 x 16, by 256 threads, 1 to a group");
}

TEST(LineSchedule, FactorsAnyLengthIntoPassesThatFit) {
  for (const Index length :
       {1, 17, 2047, 2053, 4096, 4199, 5000, 28561, 1 << 20, 1'000'003, 4'826'809}) {
    for (int flags = 0; flags < 8; ++flags) {
      const bool is_double = (flags & 1) != 0;
      const Limits& limits = is_double ? kH100Limits : kLeastWebGpuLimits;
      const fft::LineSchedule schedule =
          fft::make_line_schedule({length, is_double, (flags & 2) != 0, (flags & 4) != 0}, limits);
      Index product = 1;
      for (const fft::GroupSchedule& pass : schedule.passes) {
        product *= pass.length;
        EXPECT_LE(pass.shared_reals() * real_bytes(is_double), limits.shared_bytes);
      }
      EXPECT_EQ(product, schedule.padded);
      EXPECT_TRUE(product == length || product >= 2 * length - 1);
      EXPECT_LE(schedule.passes.size(), 4);
    }
  }
  EXPECT_TRUE(test::refuses([] { fft::make_line_schedule({1 << 25}, kLeastWebGpuLimits); },
                            "length 33554432 needs"));
}

TEST(LineSchedule, TakesOnePassUpTo16384AndTwoUpToAMillion) {
  const bool takes_all = environment("TWIDDLE_TEST_FULL").has_value();
  for (Index length = 2, turn = 0; length <= 1 << 20; ++length) {
    const bool is_smooth = rough_part(length) == 1;
    if ((!is_smooth && length > 2048) || (turn++ % 23 != 0 && !takes_all && length != 1 << 20))
      continue;
    EXPECT_EQ(fft::make_line_schedule({length}, kH100Limits).passes.size(), length <= 16384 ? 1 : 2)
        << length;
  }
}

TEST(PlaneSchedule, TakesEverySquareUpTo128) {
  for (Index side = 2; side <= 128; ++side)
    EXPECT_TRUE(fft::make_plane_schedule(fft::Kind::complex, side, side, false, kH100Limits))
        << side;
}

TEST(BracketSchedule, KeepsAChunkInHalfTheCache) {
  for (Index side = 2; side <= 512; side += side < 32 ? 1 : 8) {
    for (const bool is_double : {false, true}) {
      const spectral::GpuSchedule schedule =
          make_gpu_schedule(spectral::Problem{{4, 16, side, side, 32}, is_double, {}}, kH100Limits);
      EXPECT_TRUE(schedule.resident || side > (is_double ? 64 : 96)) << side;
      EXPECT_TRUE(schedule.fused_columns &&
                  make_line_schedule(schedule.rows, kH100Limits).fits_a_group())
          << side;
      // Beyond that, a chunk is one item's planes that fill a sector.
      const Index bytes = schedule.chunk_planes * (schedule.chunk_items * schedule.half_way_bytes +
                                                   schedule.gradient_bytes);
      EXPECT_TRUE(bytes <= kH100Limits.cache_bytes / 2 || side > 448) << side;
    }
  }
}

TEST(ProductTiles, GrowWithTheRows) {
  const auto rows_of_tile = [](Index rows) {
    const auto cycles = [&](const moe::Tiling& tiling) {
      return estimate_cycles(tiling, {rows, 128, 2048, 1536, 2}, kH100Limits);
    };
    return std::ranges::min(tilings_of(moe::Method::mma, DeviceKind::cuda, true, kH100Limits), {},
                            cycles)
        .rows;
  };
  EXPECT_EQ(rows_of_tile(128), 16);
  EXPECT_EQ(rows_of_tile(128 * 32), 64);
  EXPECT_EQ(rows_of_tile(128 * 1024), 128);
}

TEST(Occupancy, IsLimitedByRegistersOrSharedMemory) {
  Kernel kernel;
  kernel.group_threads = 256;
  EXPECT_EQ(cuda::occupancy(kernel, 32, 0, 90).warps, 64);
  EXPECT_EQ(cuda::occupancy(kernel, 32, 0, 86).warps, 48);
  EXPECT_EQ(cuda::occupancy(kernel, 81, 0, 90).groups, 2);
  EXPECT_EQ(cuda::occupancy(kernel, 32, 57 << 10, 90).groups, 3);
}

TEST(Builder, SettlesWhatARangeDecides) {
  const Kernel kernel = record("settled", 32, [] {
    const Int i = thread_index();
    output("y").store(select(i + 64 < 96, min(i, 31) % 32, scalar("other")) + (i + 64) / 32, 0);
  });
  EXPECT_TRUE(print_cuda(kernel).ends_with(
      "{\n  const int v0 = (int)threadIdx.x + 2;\n  y[v0] = 0.00000000e+00f;\n}\n"))
      << print_cuda(kernel);
}

TEST(Builder, FoldsIndicesAndDropsWhatIsUnused) {
  const Kernel kernel = record("twice", 32, [] {
    const Floats x = input("x");
    const Floats y = output("y");
    log2(table("unused").load(0));
    const Int i = thread_index() * 1 + Int(3) * 0;
    y.store(i, x.load(i) * -2);
  });
  EXPECT_FALSE(kernel.arrays[2].is_used);
  EXPECT_TRUE(print_cuda(kernel).ends_with(R"({
  const float v0 = x[(int)threadIdx.x];
  const float v1 = v0 * (-2.00000000e+00f);
  y[(int)threadIdx.x] = v1;
}
)")) << print_cuda(kernel);
  EXPECT_NE(print_wgsl(kernel).find("y[launch.y_start + i32(thread_index)] = v1;"),
            std::string::npos);
}

TEST(Launches, SplitABatchAtTheBindingLimit) {
  std::vector<float> memory(2000);
  const View<float> in(memory.data(), {2, 5, 100});
  const View<float> out(&memory[1990], {2, 5, 10}, {-50, -10, 1});
  Limits limits = kH100Limits;
  limits.binding_bytes = 4 * 400;
  std::vector<Index> counts;
  const Box all({in, out}, one_axis(2));
  all.for_each_launch(1, limits, kMostItems, [&](const Box& box) {
    const Index done = std::accumulate(counts.begin(), counts.end(), Index{0});
    EXPECT_EQ(box.memory(0).origin, reinterpret_cast<std::byte*>(&memory[100 * done]));
    EXPECT_EQ(box.memory(0).end, 400 * box.items());
    EXPECT_EQ(box.memory(1).begin, -40 * (box.items() - 1));
    counts.push_back(box.items());
  });
  EXPECT_EQ(counts, (std::vector<Index>{4, 4, 2}));
  limits.binding_bytes = 399;
  EXPECT_TRUE(test::refuses([&] { all.for_each_launch(1, limits, 1, [](const Box&) {}); },
                            "spans 400 bytes"));
}

class DiskCache : public testing::Test {
 protected:
  std::string get(const std::filesystem::path& where, const std::string& key) {
    return cached(where, key, [&] { return key + std::to_string(++made); });
  }

  test::Folder folder;
  int made = 0;
};

TEST_F(DiskCache, MakesEachKeyOnce) {
  EXPECT_EQ(get(folder.path() / "new", "a"), "a1");
  EXPECT_EQ(get(folder.path() / "new", "b"), "b2");
  EXPECT_EQ(get(folder.path() / "new", "a"), "a1");
}

TEST_F(DiskCache, MakesADamagedEntryAgain) {
  get(folder.path(), "a");
  const std::filesystem::path file = *std::filesystem::directory_iterator(folder.path());
  const std::string entry = read_file(file);
  for (const std::string& damaged : {std::string(), entry.substr(0, entry.size() - 1), entry + "x",
                                     fmt::format("T{}", entry.substr(1))}) {
    folder.write(file.filename(), damaged);
    const std::string fresh = fmt::format("a{}", made + 1);
    EXPECT_EQ(get(folder.path(), "a"), fresh);
    EXPECT_EQ(get(folder.path(), "a"), fresh);
  }
}

TEST_F(DiskCache, WorksWhereItCannotWrite) {
  const std::filesystem::path under_a_file = folder.write("file", "") / "cache";
  EXPECT_EQ(get(under_a_file, "a"), "a1");
  EXPECT_EQ(get(under_a_file, "a"), "a2");
}

}  // namespace
}  // namespace twiddle::gpu
