#include "moe/gpu/tiling.h"

#include <algorithm>
#include <cmath>

#include "core/integer.h"
#include "moe/format.h"

namespace twiddle::moe {
namespace {

/// For one multiprocessor in one cycle.
constexpr double kMemoryBytes = 13;
constexpr double kCacheBytes = 40;
/// To find a tile, fill its first stage and store it.
constexpr double kTileCycles = 500;

double multiplications_per_cycle(const Tiling& tiling) {
  switch (tiling.method) {
    case Method::fma:
    case Method::vector: return tiling.rows < 64 ? 32 : 64;
    case Method::mma: return tiling.depth < 64 ? 1800 : 2000;
  }
  return 0;
}

}  // namespace

std::vector<Tiling> tilings_of(Method method, DeviceKind language, bool is_aligned,
                               const gpu::Limits& limits) {
  using enum Method;
  // WGSL's fit the least 16 KiB.
  if (language == DeviceKind::webgpu) return {{fma, 8, 64, 32}, {fma, 64, 64, 16}};
  if (method == fma) return {{fma, 8, 64, 64}, {fma, 64, 64, 32}};
  if (!is_aligned) return {{mma, 16, 64, 64, 4}, {mma, 64, 128, 32, 3}};
  // Two blocks must fit a multiprocessor, so that one multiplies while the other stores.
  constexpr Tiling kDeep{mma, 128, 128, 64, 3};
  return {{mma, 16, 64, 64, 4},
          {mma, 64, 128, 32, 4},
          2 * kDeep.shared_bytes() <= limits.shared_bytes ? kDeep : Tiling{mma, 128, 128, 32, 3}};
}

Tiling vector_tiling(Format weights, bool runs_along_depth, bool sums_choices) {
  // Decoding takes registers, which leaves room for fewer columns.
  if (is_quantized(weights)) return {Method::vector, 1, 2, 8};
  const int run = 16 / static_cast<int>(bytes_for(weights, 1));
  return {Method::vector, 1, !runs_along_depth ? 8 * run : sums_choices ? 4 : 8, run};
}

double estimate_cycles(const Tiling& tiling, const ProductSize& size, const gpu::Limits& limits) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const double experts = real(std::max<Index>(size.experts, 1));
  const double used = std::max(experts * (1 - std::pow(1 - 1 / experts, real(size.rows))), 1.0);
  const double mean_rows = real(size.rows) / used;
  // With several experts, each one's last tile is half full.
  const double row_tiles = size.experts > 1 ? std::max(mean_rows / tiling.rows + 0.5, 1.0)
                                            : real(ceil_div(size.rows, tiling.rows));
  const double tiles = used * row_tiles * real(ceil_div(size.columns, tiling.columns));
  const double rows = tiling.rows;
  const double per_term = std::max(rows * tiling.columns / multiplications_per_cycle(tiling),
                                   (2 * rows + size.weight_bytes * tiling.columns) / kCacheBytes);
  const double per_tile = per_term * real(size.depth) + kTileCycles;
  const double busy = std::ceil(tiles / real(limits.multiprocessors)) * per_tile;
  const double reading = used * real(size.depth) * real(size.columns) * size.weight_bytes /
                         kMemoryBytes / real(limits.multiprocessors);
  // Where memory sets the pace, more stages keep more of it in flight.
  return std::max(busy, reading) + reading / 4 / tiling.stages + busy / 64;
}

}  // namespace twiddle::moe
