// Elementary functions on packs.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numbers>

#include "simd/pack.h"
#include "simd/unroll.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::simd::inline TWIDDLE_TARGET {

/// log10(x) for a positive normal x, within 1e-7 plus two ulps of the result. Zero and
/// subnormals give about -38. Infinity and NaN give NaN.
TWIDDLE_INLINE Pack<float> log10(Pack<float> x) {
  using Floats = Pack<float>;
  const Floats::Tag floats;
  const hn::RebindToSigned<Floats::Tag> integers;

  // x = 2^exponent (1 + t), with 1 + t between sqrt(1/2) and sqrt(2).
  constexpr int kMantissaBits = 23;
  constexpr auto kLowest = std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float> / 2);
  const auto bits = hn::BitCast(integers, x.raw);
  const auto exponent = hn::ShiftRight<kMantissaBits>(hn::Sub(bits, hn::Set(integers, kLowest)));
  const auto reduced = hn::Sub(bits, hn::ShiftLeft<kMantissaBits>(exponent));
  const Floats t = Floats{hn::BitCast(floats, reduced)} - Floats::constant(1);

  // The minimax polynomial for log2(1 + t) / t, highest power first.
  constexpr std::array kCoefficients = {0.170635396, -0.272698823, 0.297262672, -0.358961759,
                                        0.480465021, -0.721375874, 1.44269973};
  constexpr double kToLog10 = std::numbers::ln2 / std::numbers::ln10;
  Floats sum = Floats::constant(kCoefficients[0] * kToLog10);
  unroll<kCoefficients.size() - 1>([&](auto i) TWIDDLE_INLINE_LAMBDA {
    sum = mul_add(sum, t, Floats::constant(kCoefficients[i + 1] * kToLog10));
  });
  const Floats zero_or_nan = x - x;  // NOLINT(misc-redundant-expression)
  const Floats octaves{hn::ConvertTo(floats, exponent)};
  return mul_add(sum, t, mul_add(octaves, Floats::constant(kToLog10), zero_or_nan));
}

}  // namespace twiddle::simd::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
