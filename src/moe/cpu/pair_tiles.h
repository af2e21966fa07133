// Products of bfloat16 tokens and weights, for an instruction that adds two of them to each lane.
#pragma once

#include "moe/cpu/float_tiles.h"
#include "simd/words.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

struct PairTokens {
  std::array<BFloat16, kSumBlock> values;

  static void convert(const Run& run, std::byte* to) {
    FloatTokens floats;
    read_run(run, floats.values.data());
    for (Index i = 0; i < run.count; i += kLanes)
      simd::store_narrowed(Lanes::load(&floats.values[i]), reinterpret_cast<BFloat16*>(to) + i);
  }
};

/// Pair `i` of terms, for a panel's two registers. A packed lane holds one term of two columns.
template <bool kIsPacked>
TWIDDLE_INLINE std::array<simd::U32, 2> load_pair(const Tile& tile, Index i) {
  const auto load = [&](Index offset) TWIDDLE_INLINE_LAMBDA {
    return simd::U32::load(reinterpret_cast<const std::uint32_t*>(tile.weights + offset));
  };
  if constexpr (kIsPacked) {
    const simd::U32 even = load(i * tile.step);
    const simd::U32 odd = load(i * tile.step + tile.gap);
    return {(even & 0xFFFFU) | odd << 16, even >> 16 | (odd & 0xFFFF0000U)};
  } else {
    return {load(i * kSliceBytes), load(i * kSliceBytes + kSliceBytes / 2)};
  }
}

inline constexpr int kPairTicks = kFloatTicks<BFloat16>;

template <class Instruction, bool kIsPacked, int kRows>
void pair_tile(const Tile& shared_tile, Prefetcher& shared) {
  Prefetcher prefetcher = shared;  // Copies, which the stores cannot alias.
  const Tile tile = shared_tile;
  const auto* const tokens = reinterpret_cast<const PairTokens*>(tile.tokens);
  Grid<Lanes, kRows> sums;
  sums.clear();
  for (Index k = 0; k < tile.depth; k += kDepthUnit) {
    prefetcher.tick<kPairTicks>();
    unroll<kDepthUnit / 2>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      const std::array halves = load_pair<kIsPacked>(tile, k / 2 + i);
      sums.each([&](Lanes& sum, int row, int half) TWIDDLE_INLINE_LAMBDA {
        Instruction::add_pairs(sum, halves[half],
                               simd::repeat_word(&tokens[row].values[k + 2 * i]));
      });
    });
  }
  shared = prefetcher;
  sums.each([&](Lanes sum, int row, int half) TWIDDLE_INLINE_LAMBDA {
    add_to(tile.sums + row * kSumPitch + half * kLanes, sum);
  });
}

inline void copy_pairs(const Tile& tile, Prefetcher& prefetcher) {
  auto* to = reinterpret_cast<std::uint32_t*>(tile.copy);
  for (Index i = 0; i < round_up(tile.depth, kDepthUnit) / 2; ++i) {
    if (i % 2 == 0) prefetcher.tick<kPairTicks>();
    for (const simd::U32 half : load_pair<true>(tile, i))
      half.store(std::exchange(to, to + kLanes));
  }
}

template <class Instruction, bool kIsPacked, int kRows>
inline constexpr auto kPairKernels =
    tile_table<kRows>([](auto rows) { return &pair_tile<Instruction, kIsPacked, rows>; });

template <class Instruction>
void use_pairs(GemmKernels& kernels) {
  constexpr TokenForm kTokens{sizeof(PairTokens), PairTokens::convert};
  constexpr Index kTicks = kPairTicks * kSumBlock / kDepthUnit;
  static constexpr Tiles kLater{kTokens, kPairKernels<Instruction, false, kTileRows.floats>,
                                kTicks};
  static constexpr Tiles kAll{.tokens = kTokens,
                              .kernels = kPairKernels<Instruction, true, kShortHeight>,
                              .ticks = kTicks,
                              .keeping = copy_pairs,
                              .later = &kLater};
  kernels.pairs = &kAll;
}

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
