#include "bench/roofline.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "bench/cpu/probe_kernels.h"
#include "bench/timing.h"
#include "core/os.h"
#include "core/parallel.h"
#include "simd/isa.h"

namespace twiddle::bench {
namespace {

constexpr double kProbeMs = 40;
constexpr int kLeastTries = 3;

/// The shortest time in which every thread runs `probe(thread)`.
double best_ms(int threads, FunctionRef<float(Index)> probe) {
  static std::atomic<float> sink;  // Keeps the probes' results alive.
  double best = std::numeric_limits<double>::infinity();
  const Stopwatch all_tries;
  for (int tries = 0; tries < kLeastTries || all_tries.ms() < kProbeMs; ++tries) {
    const Stopwatch stopwatch;
    parallel_for(threads, threads, [&](Index thread, int /*slot*/) { sink = probe(thread); });
    best = std::min(best, stopwatch.ms());
  }
  return best;
}

}  // namespace

Index bytes_beyond_caches() {
  constexpr Index kMebibyte = Index{1} << 20;
  return std::clamp(16 * os::last_cache_bytes(), 256 * kMebibyte, 1024 * kMebibyte);
}

double Roofline::least_ms(double flops, double bytes) const {
  return std::max(flops / gflops, bytes / gigabytes_per_s) / 1e6;
}

void Roofline::raise_to(const Roofline& other) {
  gflops = std::max(gflops, other.gflops);
  gigabytes_per_s = std::max(gigabytes_per_s, other.gigabytes_per_s);
}

Roofline RooflineMeter::measure(int threads) {
  const auto probes = simd::dispatch<Probes>();
  constexpr Index kRounds = 1'000'000;
  const double fma_ms =
      best_ms(threads, [&](Index /*thread*/) { return probes.multiply_add(kRounds); });

  if (data_.size() == 0) {
    data_ = Array<float>({bytes_beyond_caches() / Index{sizeof(float)}});
    std::fill_n(data_.data(), data_.size(), 1.0F);
  }
  // The odd part keeps the streams from marching through the same cache sets and memory banks.
  const Index share = data_.size() / threads / 1024 * 1024 - Index{64} * 237;
  const double read_ms =
      best_ms(threads, [&](Index thread) { return probes.read(&data_(thread * share), share); });

  return {.gflops = static_cast<double>(threads * kRounds * probes.flops_per_round) / fma_ms / 1e6,
          .gigabytes_per_s = static_cast<double>(threads * share * sizeof(float)) / read_ms / 1e6};
}

}  // namespace twiddle::bench
