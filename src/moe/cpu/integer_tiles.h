// Products of quantised weights and quantised tokens, exact in integers over each group.
//
// Few rows decode a tuned format in registers. Otherwise a panel is decoded once into the
// first-level cache, for taller tiles that formats share. Both ways give the same bits.
#pragma once

#include "moe/cpu/dots.h"
#include "moe/formats/all.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// One register's columns of a packed block, for a format's traits to read.
template <Index kFieldBytes>
struct LaneBlock {
  const std::byte* bytes;

  TWIDDLE_INLINE U32 word(std::size_t at) const {
    return simd::load_words(columns<std::uint32_t>(at));
  }
  TWIDDLE_INLINE U32 field(std::size_t at) const {
    return simd::load_words(
        columns<std::conditional_t<kFieldBytes == 1, std::uint8_t, std::uint16_t>>(at));
  }
  TWIDDLE_INLINE Lanes half(std::size_t at) const {
    return simd::load_widened(columns<Float16>(at));
  }

  template <class T>
  TWIDDLE_INLINE const T* columns(std::size_t at) const {
    return reinterpret_cast<const T*>(bytes + at * kLanes);
  }
};

/// A group's scales, and then any mins, for a panel's columns.
template <bool kHasMin>
struct Factors {
  std::array<float, (kHasMin ? 2 : 1) * kPanel> values;

  TWIDDLE_INLINE Lanes scale(int half) const { return Lanes::load(&values[half * kLanes]); }
  TWIDDLE_INLINE Lanes min(int half) const { return Lanes::load(&values[kPanel + half * kLanes]); }
};

/// Those of each group in a block. They share fields, so they are cheapest to decode together.
template <class F>
struct BlockFactors {
  static constexpr std::size_t kGroups = F::kBlocks.terms / F::kLevels.group;

  std::array<Factors<F::kLevels.has_min>, kGroups> groups;

  [[gnu::noinline]] void decode_apart(const std::byte* bytes, Index gap) { decode(bytes, gap); }

  TWIDDLE_INLINE void decode(const std::byte* bytes, Index gap) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      const LaneBlock<F::kBlocks.field_bytes> block{bytes + half * gap};
      store_each(half * kLanes,
                 [&](std::size_t group) TWIDDLE_INLINE_LAMBDA { return F::scale(block, group); });
      if constexpr (F::kLevels.has_min)
        store_each(kPanel + half * kLanes,
                   [&](std::size_t group) TWIDDLE_INLINE_LAMBDA { return F::min(block, group); });
    }
  }

 private:
  /// The stores come last, since each might alias the fields.
  TWIDDLE_INLINE void store_each(Index place, const auto& value_of) {
    std::array<Lanes, kGroups> values;
#pragma GCC unroll 16
    for (std::size_t group = 0; group < kGroups; ++group) values[group] = value_of(group);
#pragma GCC unroll 16
    for (std::size_t group = 0; group < kGroups; ++group)
      values[group].store(&groups[group].values[place]);
  }
};

/// A group of a panel's weights, as they are packed.
template <class F, class Dots>
struct PackedGroup {
  static constexpr Scheme kScheme{F::kLevels.group, F::kLevels.has_min,
                                  Dots::offset(F::kLevels) != 0, Dots::run(F::kLevels)};
  /// Unrolling this many terms makes most of the traits' shifts constants.
  static constexpr Index kRound = std::min(F::kIsTuned ? 2 * kSpan : kSpan, F::kBlocks.terms);
  static constexpr int kTicks = Prefetcher::ticks_for(
      F::kBlocks.bytes * kPanel * kRound / F::kBlocks.terms, Panels::kStripes);

  const std::byte* bytes;
  Index gap;
  std::size_t group;
  const Factors<kScheme.has_min>& factors;

  TWIDDLE_INLINE U32 operand(std::size_t i, int half) const {
    const LaneBlock<F::kBlocks.field_bytes> block{bytes + half * gap};
    return Dots::template operand<F::kLevels>(F::levels(block, group, i / Dots::kParts),
                                              i % Dots::kParts);
  }

  /// Calls `body(group, index)` for each in a tile.
  TWIDDLE_INLINE static void for_each(const Tile& tile, Prefetcher& prefetcher, const auto& body) {
    constexpr std::size_t kGroups = BlockFactors<F>::kGroups;
    constexpr std::size_t kUnrolled = kRound / kScheme.group;
    const std::byte* bytes = tile.weights;
    for (Index b = 0; b < tile.depth / F::kBlocks.terms; ++b, bytes += F::kBlocks.bytes * kLanes) {
      alignas(Lanes) BlockFactors<F> factors;
      kGroups > 1 ? factors.decode_apart(bytes, tile.gap) : factors.decode(bytes, tile.gap);
#pragma GCC unroll 1
      for (std::size_t round = 0; round < kGroups / kUnrolled; ++round) {
        prefetcher.tick_all<kTicks>();
#pragma GCC unroll 4
        for (std::size_t i = 0; i < kUnrolled; ++i) {
          asm(""
              : "+r"(bytes));  // A word that groups share is cheaper to load again than to spill.
          const std::size_t group = round * kUnrolled + i;
          body(PackedGroup{bytes, tile.gap, group, factors.groups[group]}, b * kGroups + group);
        }
      }
    }
  }
};

/// The same once it is decoded.
template <Scheme kOwnScheme, class Dots>
struct DecodedGroup {
  static constexpr Scheme kScheme = kOwnScheme;
  static constexpr int kOperands = kScheme.group / 4 * Dots::kParts;

  std::array<std::uint32_t, kOperands * kPanel> operands;
  Factors<kScheme.has_min> factors;

  TWIDDLE_INLINE U32 operand(std::size_t i, int half) const {
    return U32::load(&operands[i * kPanel + half * kLanes]);
  }

  TWIDDLE_INLINE void assign(const auto& group) {
#pragma GCC unroll 32
    for (int i = 0; i < 2 * kOperands; ++i)
      group.operand(i % kOperands, i / kOperands)
          .store(&operands[i % kOperands * kPanel + i / kOperands * kLanes]);
    for (std::size_t i = 0; i < factors.values.size(); i += kLanes)
      Lanes::load(&group.factors.values[i]).store(&factors.values[i]);
  }

  TWIDDLE_INLINE static void for_each(const Tile& tile, Prefetcher& prefetcher, const auto& body) {
    constexpr int kGroups = kSpan / kScheme.group;
    const auto* const groups = reinterpret_cast<const DecodedGroup*>(tile.weights);
    for (Index span = 0; span < tile.depth / kSpan; ++span) {
      prefetcher.tick_all<1>();
#pragma GCC unroll 2
      for (int i = 0; i < kGroups; ++i) body(groups[span * kGroups + i], span * kGroups + i);
    }
  }
};

template <class F, class Dots>
void decode_panel(const Tile& shared_tile, Prefetcher& shared) {
  using Packed = PackedGroup<F, Dots>;
  Prefetcher prefetcher = shared;  // Copies, which the stores cannot alias.
  const Tile tile = shared_tile;
  auto* const copy = reinterpret_cast<DecodedGroup<Packed::kScheme, Dots>*>(tile.copy);
  Packed::for_each(tile, prefetcher,
                   [&](const Packed& group, std::size_t index)
                       TWIDDLE_INLINE_LAMBDA { copy[index].assign(group); });
  shared = prefetcher;
}

template <class Group, class Dots, int kRows>
void integer_tile(const Tile& shared_tile, Prefetcher& shared) {
  static constexpr Scheme kScheme = Group::kScheme;
  using Tokens = typename Dots::template Tokens<kScheme>;
  Prefetcher prefetcher = shared;
  const Tile tile = shared_tile;
  const auto* const tokens = reinterpret_cast<const Tokens*>(tile.tokens);
  alignas(Lanes) std::array<float, kRows * kPanel> sums{};  // The registers are for the integers.
  Group::for_each(
      tile, prefetcher, [&](const Group& group, std::size_t index) TWIDDLE_INLINE_LAMBDA {
        Grid<I32, kRows> dots = Dots::template multiply<kScheme, kRows>(group, tokens, index);
        dots.each([&](I32 dot, int row, int half) TWIDDLE_INLINE_LAMBDA {
          float* const place = &sums[row * kPanel + half * kLanes];
          Lanes scale = group.factors.scale(half);
          if constexpr (!Tokens::kHasOneScale)
            scale = scale * tokens[row].scales[index * kScheme.group / kSpan];
          Lanes sum = mul_add(to_float(dot), scale, Lanes::load(place));
          if constexpr (kScheme.has_min)
            sum =
                neg_mul_add(group.factors.min(half), Lanes::constant(tokens[row].sums[index]), sum);
          sum.store(place);
        });
      });
  shared = prefetcher;
#pragma GCC unroll 32
  for (int i = 0; i < 2 * kRows; ++i) {
    float* const place = tile.sums + i / 2 * kSumPitch + i % 2 * kLanes;
    float scale = 1;
    if constexpr (Tokens::kHasOneScale) scale = tokens[i / 2].scale;
    mul_add(Lanes::load(&sums[i * kLanes]), Lanes::constant(scale), Lanes::load(place))
        .store(place);
  }
}

template <class Group, class Dots, int kRows>
inline constexpr auto kIntegerKernels =
    tile_table<kRows>([](auto rows) { return &integer_tile<Group, Dots, rows>; });

template <class F, class Dots>
struct IntegerTiles {
  using Packed = PackedGroup<F, Dots>;
  using Decoded = DecodedGroup<Packed::kScheme, Dots>;
  using Tokens = typename Dots::template Tokens<Packed::kScheme>;
  static_assert(sizeof(Decoded) / F::kLevels.group <= kSliceBytes);

  static constexpr std::span<const TileKernel> decoding() {
    if constexpr (F::kIsTuned) return kIntegerKernels<Packed, Dots, kDecodingRows>;
    return {};
  }

  static constexpr TokenForm kTokens{sizeof(Tokens),
                                     Tokens::template convert<Dots::offset(F::kLevels)>};
  static constexpr Tiles kLater{kTokens, kIntegerKernels<Decoded, Dots, kTileRows.integers>,
                                kSumBlock / kSpan};
  static constexpr Tiles kAll{.tokens = kTokens,
                              .kernels = decoding(),
                              .ticks = Packed::kTicks * kSumBlock / Packed::kRound,
                              .keeping = decode_panel<F, Dots>,
                              .later = &kLater,
                              .streams = Panels::kStripes};
};

/// Gives each integer format the tiles of `Dots`, or if its levels have signs, of `SignedDots`.
/// Tokens of 8 bits would lose as much as Q8_0's own weights do, so it takes `Wide`, or if that is
/// void, keeps the tiles that it has.
template <class Dots, class SignedDots, class Wide>
void use_dots(GemmKernels& kernels) {
  for (const Format format : kFormats) {
    with_format(format, [&]<class F>(F) {
      if constexpr (IntegerFormat<F>) {
        using Own = std::conditional_t<std::is_same_v<F, Q80>, Wide,
                                       std::conditional_t<F::kLevels.is_signed, SignedDots, Dots>>;
        if constexpr (!std::is_void_v<Own>)
          kernels.packed.at(static_cast<std::size_t>(format)) = &IntegerTiles<F, Own>::kAll;
      }
    });
  }
}

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
