#include "measure/roofline.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include <unistd.h>

#include "core/parallel.h"
#include "measure/cpu/probes.h"
#include "measure/timing.h"
#include "simd/isa.h"
#include "twiddle/array.h"

namespace twiddle::measure {
namespace {

/// Long enough for the scheduler to spread new threads over the cores.
constexpr double kProbeMs = 300;

/// The shortest time in which every thread runs `probe(thread)`.
double best_ms(int threads, FunctionRef<float(Index)> probe) {
  static std::atomic<float> sink;  // Keeps the probes' results alive.
  double best = std::numeric_limits<double>::infinity();
  for (const Stopwatch all_tries; all_tries.ms() < kProbeMs;) {
    const Stopwatch stopwatch;
    parallel_for(threads, threads, [&](Index thread, int /*slot*/) { sink = probe(thread); });
    best = std::min(best, stopwatch.ms());
  }
  return best;
}

}  // namespace

Index bytes_beyond_caches() {
  constexpr Index kMebibyte = Index{1} << 20;
  Index last_cache = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  last_cache = ::sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
  return std::clamp(16 * last_cache, 256 * kMebibyte, 1024 * kMebibyte);
}

double Roofline::least_ms(double flops, double bytes) const {
  return std::max(flops / gflops, bytes / gigabytes_per_s) / 1e6;
}

void Roofline::raise_to(const Roofline& other) {
  gflops = std::max(gflops, other.gflops);
  gigabytes_per_s = std::max(gigabytes_per_s, other.gigabytes_per_s);
}

Roofline measure_roofline(int threads) {
  const auto probes = simd::dispatch<Probes>();
  constexpr Index kRounds = 1'000'000;
  const double fma_ms =
      best_ms(threads, [&](Index /*thread*/) { return probes.multiply_add(kRounds); });

  // The odd part keeps the streams from marching through the same cache sets and memory banks.
  const Index share =
      bytes_beyond_caches() / Index{sizeof(float)} / threads / 1024 * 1024 + 64 * 1237;
  const Array<float> data({threads, share});
  parallel_for(threads, threads,
               [&](Index thread, int /*slot*/) { std::fill_n(&data(thread, 0), share, 1.0F); });
  const double read_ms =
      best_ms(threads, [&](Index thread) { return probes.read(&data(thread, 0), share); });

  return {.gflops = static_cast<double>(threads * kRounds * probes.flops_per_round) / fma_ms / 1e6,
          .gigabytes_per_s = static_cast<double>(data.buffer().bytes()) / read_ms / 1e6};
}

}  // namespace twiddle::measure
