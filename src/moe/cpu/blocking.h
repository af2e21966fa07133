// Every tile and block size of the expert kernels, for the instruction set being compiled.
#pragma once

#include "moe/cpu/kernels.h"
#include "simd/pack.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

using Lanes = simd::Pack<float>;

inline constexpr Index kLanes = Lanes::kLanes;
inline constexpr Index kPanel = 2 * kLanes;
inline constexpr Index kStrip = 2 * kPanel;
static_assert(kColumnUnit % kStrip == 0);

/// The rows of a register tile, for each kind of product.
struct TileRows {
  int floats;
  int q8;
  int q4;
  int dots;
};
inline constexpr TileRows kTileRows = simd::kIsa == simd::Isa::avx2       ? TileRows{6, 6, 4, 4}
                                      : simd::kIsa == simd::Isa::baseline ? TileRows{4, 4, 4, 2}
                                                                          : TileRows{12, 12, 8, 6};
inline constexpr int kRegisters = kTileRows.floats > 6 ? 32 : 16;

/// The tokens that a task converts at once. They stay in the second-level cache.
inline constexpr Index kSlabBytes = Index{288} << 10;
/// Those that dot products keep in the first-level cache.
inline constexpr Index kDotSlabBytes = Index{16} << 10;

/// Up to this many rows read plain weights where they lie. More repay copying them into panels.
inline constexpr Index kMostDirectRows = 12;

/// The blocks of plain weights whose columns are neighbours: copied, and read where they lie.
inline constexpr Index kStagedDepth = 128;
inline constexpr Index kStagedWidth = 256;
inline constexpr Index kDirectDepth = 16;

/// Between the rows of a task's sums. Each part may be rounded out to whole strips, and the odd
/// line spreads the rows over the cache's sets.
inline constexpr Index kSumPitch = kMostTaskColumns + 2 * kColumnUnit + 16;

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
