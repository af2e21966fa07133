// Ways to take the exact dot products of one group's levels with a few rows of tokens.
//
// Each gives the `Tokens` that it reads and the `offset` that they must correct for, turns a word
// of levels into `kParts` operands, and has `multiply`. That reads `operand(i, half)` for a panel's
// two registers, and returns the sums of (level - offset) * token.
#pragma once

#include "moe/cpu/integer_tokens.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// `kCount` operands from `first` on, against the words of tokens that start at term `k`.
/// `add(sum, weights, tokens, is_first)` takes one of each.
template <int kCount, class Sums>
TWIDDLE_INLINE void accumulate(Sums& sums, const auto& group, int first, const auto* tokens,
                               Index k, const auto& add) {
#pragma GCC unroll 16
  for (int step = 0; step < kCount; ++step) {
    const U32 left = group.operand(first + step, 0);
    const U32 right = group.operand(first + step, 1);
    sums.each([&](auto& sum, int row, int half) TWIDDLE_INLINE_LAMBDA {
      const std::byte* const word = as_bytes(&tokens[row].levels[k]) + 4 * (first + step);
      add(sum, half == 0 ? left : right, simd::repeat_word(word), step == 0);
      settle(sum);
    });
  }
}

/// Small levels by bytes, summed in 16 bits for as long as those hold them.
struct ByteDots {
  static constexpr int kParts = 1;

  template <Scheme kScheme>
  using Tokens = ByteTokens<kScheme.group, kScheme.has_min, std::array<std::int16_t, 2>>;

  static constexpr int offset(Levels levels) { return levels.offset; }
  static constexpr unsigned run(Levels levels) {
    const int reach = std::max(levels.most - levels.offset, levels.offset);
    return std::min(levels.group, std::bit_floor<unsigned>(2 * 32767 / (127 * reach)));
  }

  template <Levels>
  TWIDDLE_INLINE static U32 operand(U32 levels, int /*part*/) {
    return levels;
  }

  template <Scheme kScheme, int kRows>
  TWIDDLE_INLINE static Grid<I32, kRows> multiply(const auto& levels, const Tokens<kScheme>* tokens,
                                                  Index group) {
    static_assert(!kScheme.has_start || kScheme.run == kScheme.group);
    constexpr int kWords = kScheme.run / 4;
    Grid<I32, kRows> dots;
#pragma GCC unroll 2
    for (unsigned run = 0; run < kScheme.group / kScheme.run; ++run) {
      Grid<I16, kRows> sums;
      sums.each([&](I16& sum, int row, int /*half*/) TWIDDLE_INLINE_LAMBDA {
        if (kScheme.has_start)
          sum = simd::bit_cast<std::int16_t>(simd::repeat_word(&tokens[row].starts[group]));
      });
      accumulate<kWords>(sums, levels, run * kWords, tokens, group * kScheme.group,
                         [](I16& sum, U32 weights, U32 terms, bool is_first) TWIDDLE_INLINE_LAMBDA {
                           const I16 pairs = pair_sums(simd::bit_cast<std::uint8_t>(weights),
                                                       simd::bit_cast<std::int8_t>(terms));
                           sum = is_first && !kScheme.has_start ? pairs : sum + pairs;
                         });
      dots.each([&](I32& dot, int row, int half) TWIDDLE_INLINE_LAMBDA {
        const I32 wide = pair_sums(sums.cells[row][half], I16::constant(1));
        dot = run == 0 ? wide : dot + wide;
      });
    }
    return dots;
  }
};

/// Signed levels, of which two products with bytes could overflow 16 bits. So they widen, and the
/// tokens may then have 16 bits at no cost. An `Instruction` may add their products as it goes.
template <class Instruction = void>
struct WideDots {
  static constexpr int kParts = 2;

  template <Scheme>
  using Tokens = WideTokens;

  static constexpr int offset(Levels /*levels*/) { return 0; }
  static constexpr unsigned run(Levels levels) { return levels.group; }

  template <Levels>
  TWIDDLE_INLINE static U32 operand(U32 levels, int part) {
    const I16 pairs = simd::bit_cast<std::int16_t>(levels);
    return simd::bit_cast<std::uint32_t>(part == 0 ? even_bytes(pairs) : odd_bytes(pairs));
  }

  template <Scheme kScheme, int kRows>
  TWIDDLE_INLINE static Grid<I32, kRows> multiply(const auto& levels, const WideTokens* tokens,
                                                  Index group) {
    const auto add = [](I32& dot, U32 weights, U32 terms, bool is_first) TWIDDLE_INLINE_LAMBDA {
      if constexpr (!std::is_void_v<Instruction>) {
        if (!is_first) return Instruction::add_shorts(dot, weights, terms);
      }
      const I32 pairs =
          pair_sums(simd::bit_cast<std::int16_t>(weights), simd::bit_cast<std::int16_t>(terms));
      dot = is_first ? pairs : dot + pairs;
    };
    Grid<I32, kRows> dots;
    accumulate<kScheme.group / 2>(dots, levels, 0, tokens, group * kScheme.group, add);
    return dots;
  }
};

/// For an instruction that adds four products of bytes to each lane: VNNI's, whose weights have no
/// sign, or NEON's, whose weights have one.
template <class Instruction>
struct QuadDots {
  static constexpr int kParts = 1;

  template <Scheme kScheme>
  using Tokens = ByteTokens<kScheme.group, kScheme.has_min, std::int32_t>;

  static constexpr bool flips(Levels levels) { return levels.is_signed && !Instruction::kIsSigned; }
  static constexpr int offset(Levels levels) { return flips(levels) ? 128 : levels.offset; }
  static constexpr unsigned run(Levels levels) { return levels.group; }

  template <Levels kLevels>
  TWIDDLE_INLINE static U32 operand(U32 levels, int /*part*/) {
    return flips(kLevels) ? levels ^ each_byte(0x80) : levels;
  }

  template <Scheme kScheme>
  TWIDDLE_INLINE static I32 start(const Tokens<kScheme>& tokens, Index group) {
    return kScheme.has_start
               ? simd::bit_cast<std::int32_t>(simd::repeat_word(&tokens.starts[group]))
               : I32::constant(0);
  }

  template <Scheme kScheme, int kRows>
  TWIDDLE_INLINE static Grid<I32, kRows> multiply(const auto& levels, const Tokens<kScheme>* tokens,
                                                  Index group) {
    Grid<I32, kRows> dots;
    dots.each([&](I32& dot, int row, int /*half*/)
                  TWIDDLE_INLINE_LAMBDA { dot = start<kScheme>(tokens[row], group); });
    accumulate<kScheme.group / 4>(
        dots, levels, 0, tokens, group * kScheme.group,
        [](I32& dot, U32 weights, U32 terms, bool /*is_first*/)
            TWIDDLE_INLINE_LAMBDA { Instruction::add_quads(dot, weights, terms); });
    return dots;
  }
};

/// For NEON's product of matrices. In each 16 bytes, it takes eight terms of two rows and of two
/// columns, and adds to their four sums. An odd last row takes quads.
template <class Instruction>
struct MatrixDots : QuadDots<Instruction> {
  using Quads = QuadDots<Instruction>;

  template <Scheme kScheme, int kRows>
  TWIDDLE_INLINE static Grid<I32, kRows> multiply(const auto& levels, const auto* tokens,
                                                  Index group) {
    Grid<I32, kRows / 2, 4> squares;
    squares.clear();
#pragma GCC unroll 4
    for (unsigned step = 0; step < kScheme.group / 8; ++step) {
      const auto eight = [&](int row) TWIDDLE_INLINE_LAMBDA {
        const auto bits =
            read_as<std::uint64_t>(as_bytes(&tokens[row].levels[group * kScheme.group + 8 * step]));
        return simd::bit_cast<std::uint32_t>(simd::Pack<std::uint64_t>::constant(bits));
      };
      squares.each([&](I32& square, int pair, int across) TWIDDLE_INLINE_LAMBDA {
        Instruction::add_matrices(
            square, simd::zip<std::uint64_t>(eight(2 * pair), eight(2 * pair + 1), 0),
            simd::zip<std::uint32_t>(levels.operand(2 * step, across / 2),
                                     levels.operand(2 * step + 1, across / 2), across % 2));
      });
    }
    Grid<I32, kRows> dots;
    unroll<kRows / 2 * 4>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      const auto& four = squares.cells[i / 4];
      const U32 sums =
          simd::zip<std::uint64_t>(simd::bit_cast<std::uint32_t>(four[i % 2 * 2]),
                                   simd::bit_cast<std::uint32_t>(four[i % 2 * 2 + 1]), i / 2 % 2);
      dots.cells[i / 2][i % 2] =
          simd::bit_cast<std::int32_t>(sums) + Quads::template start<kScheme>(tokens[i / 2], group);
    });
    if constexpr (kRows % 2 == 1)
      dots.cells.back() =
          Quads::template multiply<kScheme, 1>(levels, tokens + kRows - 1, group).cells[0];
    return dots;
  }
};

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
