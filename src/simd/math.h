// Elementary functions on packs.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "simd/pack.h"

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

  // The minimax polynomial for log10(1 + t) / t, as two short chains of FMAs in t^2.
  const auto term = [](double of_log2) TWIDDLE_INLINE_LAMBDA {
    return Floats::constant(static_cast<float>(of_log2 * (std::numbers::ln2 / std::numbers::ln10)));
  };
  const Floats t2 = t * t;
  // x * 0 is zero unless x is infinite or NaN.
  Floats even = mul_add(x, Floats::constant(0), term(0.170635396));
  even = mul_add(even, t2, term(0.297262672));
  Floats odd = mul_add(term(-0.272698823), t2, term(-0.358961759));
  even = mul_add(even, t2, term(0.480465021));
  odd = mul_add(odd, t2, term(-0.721375874));
  even = mul_add(even, t2, term(1.44269973));
  return mul_add(t, mul_add(odd, t, even), Floats{hn::ConvertTo(floats, exponent)} * term(1));
}

}  // namespace twiddle::simd::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
