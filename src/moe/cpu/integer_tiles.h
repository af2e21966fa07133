// Products of quantised weights and quantised tokens, exact in integers over each block of 32.
#pragma once

#include "moe/cpu/float_tiles.h"
#include "simd/integer.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

using simd::I16;
using simd::I32;

inline constexpr Index kQuantBlocks = kSumBlock / kQuantBlock;

/// Rounds `count` values so that the largest becomes the type's, and returns the scale. It is NaN
/// if any value is not finite.
template <class T>
TWIDDLE_INLINE float quantize(const float* values, Index count, T* levels) {
  constexpr float kTop = std::numeric_limits<T>::max();
  Lanes peaks = Lanes::constant(1e-33F);  // The least whose inverse leaves room for `kTop`.
  Lanes zero_or_nan = Lanes::constant(0);
  for (Index i = 0; i < count; i += kLanes) {
    peaks = at_least(peaks, abs(Lanes::load(values + i)));
    zero_or_nan = mul_add(Lanes::load(values + i), Lanes::constant(0), zero_or_nan);
  }
  const float peak = largest_lane(peaks);
  const Lanes inverse = Lanes::constant(kTop / peak);
  for (Index i = 0; i < count; i += kLanes)
    store_narrowed(nearest(Lanes::load(values + i) * inverse), levels + i);
  return peak * (1 / kTop) + sum_of_lanes(zero_or_nan);
}

/// For Q8_0. Two bytes times two bytes would overflow the 16 bits that x86 sums them in, so the
/// weights widen. The tokens may then have 16 bits, and one scale serves a whole block of the sum.
struct WideTokens {
  std::array<std::int16_t, kSumBlock> levels;
  float scale;

  TWIDDLE_INLINE void set(const FloatTokens& tokens, Index depth) {
    scale = quantize(tokens.values.data(), depth, levels.data());
  }
};

/// For Q4_0.
struct ByteTokens {
  std::array<std::int8_t, kSumBlock> levels;
  std::array<float, kQuantBlocks> scales;
  /// The nibbles are 8 too large. Each of a column's two sums starts from half the correction.
  std::array<std::array<std::int16_t, 2>, kQuantBlocks> starts;

  TWIDDLE_INLINE void set(const FloatTokens& tokens, Index depth) {
    for (Index block = 0; block < depth / kQuantBlock; ++block) {
      std::int8_t* const some = &levels[block * kQuantBlock];
      scales[block] = quantize(&tokens.values[block * kQuantBlock], kQuantBlock, some);
      int sum = 0;
      for (Index i = 0; i < kQuantBlock; ++i) sum += some[i];
      starts[block].fill(static_cast<std::int16_t>(-4 * sum));
    }
  }
};

template <Format kFormat>
inline constexpr Index kBlockBytes = bytes_for(kFormat, kQuantBlock* kPanel);

TWIDDLE_INLINE const std::byte* slice_of(const Tile& tile, Index slice) {
  return tile.weights + (slice & 1) * tile.gap + (slice >> 1) * tile.step;
}

TWIDDLE_INLINE std::array<Lanes, 2> load_scales(const std::byte* block) {
  return load_panel_row<Float16, false>(block);
}

template <int kRows>
void q8_tile(const Tile& tile, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  const auto* const tokens = reinterpret_cast<const WideTokens*>(tile.tokens);
  alignas(Lanes) std::array<float, kRows * kPanel> sums{};  // The registers are for the integers.
  for (Index first = 0; first < tile.depth; first += kQuantBlock) {
    const std::byte* const block = slice_of(tile, first / kQuantBlock);
    prefetcher.tick<Prefetcher::ticks_for(kBlockBytes<Format::q8_0>)>();
    Grid<I32, kRows> dots;
    unroll<kQuantBlock / 2>([&](auto pair) TWIDDLE_INLINE_LAMBDA {
      const auto* const weights =
          reinterpret_cast<const std::int8_t*>(block) + (pair + 1) * 2 * kPanel;
      const std::array halves = {simd::load_widened(weights), simd::load_widened(weights + kPanel)};
      dots.each([&](I32& dot, int row, int half) TWIDDLE_INLINE_LAMBDA {
        const I32 terms =
            pair_sums(halves[half], simd::repeat_word(&tokens[row].levels[first + 2 * pair]));
        dot = pair == 0 ? terms : dot + terms;
        settle(dot);
      });
    });
    const std::array<Lanes, 2> scales = load_scales(block);
    dots.each([&](I32 dot, int row, int half) TWIDDLE_INLINE_LAMBDA {
      float* const sum = &sums[row * kPanel + half * kLanes];
      mul_add(to_float(dot), scales[half], Lanes::load(sum)).store(sum);
    });
  }
  shared = prefetcher;
  for (Index row = 0; row < kRows; ++row) {
    for (Index i = 0; i < kPanel; i += kLanes) {
      add_to(tile.sums + row * kSumPitch + i,
             Lanes::load(&sums[row * kPanel + i]) * Lanes::constant(tokens[row].scale));
    }
  }
}

/// Sixteen products of a nibble and a byte fit in 16 bits.
template <int kRows>
void q4_tile(const Tile& tile, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  const auto* const tokens = reinterpret_cast<const ByteTokens*>(tile.tokens);
  alignas(Lanes) std::array<float, kRows * kPanel> sums{};
  for (Index b = 0; b < tile.depth / kQuantBlock; ++b) {
    const std::byte* const block = slice_of(tile, b);
    prefetcher.tick<Prefetcher::ticks_for(kBlockBytes<Format::q4_0>)>();
    Grid<I16, kRows> dots;
    dots.each([&](I16& dot, int row, int /*half*/)
                  TWIDDLE_INLINE_LAMBDA { dot = simd::repeat_word(tokens[row].starts[b].data()); });
    const auto add_products = [&](const std::array<simd::U8, 2>& halves,
                                  Index k) TWIDDLE_INLINE_LAMBDA {
      dots.each([&](I16& dot, int row, int half) TWIDDLE_INLINE_LAMBDA {
        dot = dot +
              pair_sums(halves[half], simd::repeat_word(&tokens[row].levels[b * kQuantBlock + k]));
        settle(dot);
      });
    };
    unroll<4>([&](auto word) TWIDDLE_INLINE_LAMBDA {
      const auto* const bytes =
          reinterpret_cast<const std::uint8_t*>(block) + (2 + 4 * word) * kPanel;
      const simd::U8 left = simd::U8::load(bytes);
      const simd::U8 right = simd::U8::load(bytes + 2 * kPanel);
      add_products({low_nibbles(left), low_nibbles(right)}, 4 * word);
      add_products({high_nibbles(left), high_nibbles(right)}, 4 * word + 16);
    });
    const std::array<Lanes, 2> scales = load_scales(block);
    dots.each([&](I16 dot, int row, int half) TWIDDLE_INLINE_LAMBDA {
      float* const sum = &sums[row * kPanel + half * kLanes];
      const Lanes scale = scales[half] * Lanes::constant(tokens[row].scales[b]);
      mul_add(to_float(pair_sums(dot, I16::constant(1))), scale, Lanes::load(sum)).store(sum);
    });
  }
  shared = prefetcher;
  for (Index row = 0; row < kRows; ++row) {
    for (Index i = 0; i < kPanel; i += kLanes)
      add_to(tile.sums + row * kSumPitch + i, Lanes::load(&sums[row * kPanel + i]));
  }
}

inline constexpr auto kQ8Kernels =
    tile_table<kTileRows.q8>([](auto rows) { return &q8_tile<rows>; });
inline constexpr auto kQ4Kernels =
    tile_table<kTileRows.q4>([](auto rows) { return &q4_tile<rows>; });

inline constexpr Tiles kQ8Tiles{kQ8Kernels, sizeof(WideTokens),
                                Prefetcher::ticks_for(kBlockBytes<Format::q8_0>)};
inline constexpr Tiles kQ4Tiles{kQ4Kernels, sizeof(ByteTokens),
                                Prefetcher::ticks_for(kBlockBytes<Format::q4_0>)};

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
