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

/// Horner's rule, with the highest power first.
template <std::size_t kCount>
TWIDDLE_INLINE Pack<float> polynomial(const std::array<double, kCount>& coefficients,
                                      Pack<float> x) {
  auto sum = Pack<float>::constant(static_cast<float>(coefficients[0]));
  unroll<kCount - 1>([&](auto i) TWIDDLE_INLINE_LAMBDA {
    sum = mul_add(sum, x, Pack<float>::constant(static_cast<float>(coefficients[i + 1])));
  });
  return sum;
}

/// Within two ulps. It is 0 below -87.7 and infinite above 88.3.
TWIDDLE_INLINE Pack<float> exp(Pack<float> x) {
  using Floats = Pack<float>;
  const hn::RebindToSigned<Floats::Tag> integers;
  x = -at_least(-at_least(x, Floats::constant(-88)), Floats::constant(-89));

  // x = octaves ln 2 + r. Adding `shift` rounds, and leaves the biased exponent in the low bits.
  const Floats shift = Floats::constant(0x1.8p23F + 127);
  const Floats shifted = mul_add(x, Floats::constant(std::numbers::log2e), shift);
  const Floats octaves = shifted - shift;
  constexpr float kShortLn2 = 0x1.63p-1F;
  const Floats r = neg_mul_add(octaves, Floats::constant(std::numbers::ln2 - kShortLn2),
                               neg_mul_add(octaves, Floats::constant(kShortLn2), x));

  // The minimax polynomial for (exp(r) - 1) / r, and then the 1.
  constexpr std::array kCoefficients = {0.00138888728, 0.00836906869, 0.0416671362, 0.166665062,
                                        0.499999981,   1.0,           1.0};
  const auto power = hn::ShiftLeft<23>(hn::BitCast(integers, shifted.raw));
  return polynomial(kCoefficients, r) * Floats{hn::BitCast(Floats::Tag(), power)};
}

/// The standard normal distribution function, within 3e-7.
TWIDDLE_INLINE Pack<float> normal_cdf(Pack<float> x) {
  using Floats = Pack<float>;
  // The minimax polynomial for the tail over t exp(-x^2 / 2), with t = 1 / (1 + 0.3 |x|).
  constexpr std::array kCoefficients = {0.035674761, -0.157203026, 0.206353404, -0.0536835469,
                                        0.128561573, 0.0999135089, 0.120753953, 0.119629299};
  const Floats one = Floats::constant(1);
  const Floats t = one / mul_add(abs(x), Floats::constant(0.3), one);
  const Floats tail = polynomial(kCoefficients, t) * t * exp(x * x * Floats::constant(-0.5));
  return {hn::IfThenElse(hn::Lt(x.raw, Floats::constant(0).raw), tail.raw, (one - tail).raw)};
}

/// `per_octave` log2(x) for a positive normal x, within 3e-7 octaves plus two ulps of the result.
/// Zero and subnormals give about -127 octaves. Infinity and NaN give NaN.
class Logarithm {
 public:
  using Floats = Pack<float>;

  TWIDDLE_INLINE explicit Logarithm(double per_octave)
      : per_octave_(Floats::constant(static_cast<float>(per_octave))) {
    unroll<kSeries.size()>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      series_[i] = Floats::constant(static_cast<float>(kSeries[i] * per_octave));
    });
  }

  TWIDDLE_INLINE Floats operator()(Floats x) const {
    const Floats::Tag floats;
    const hn::RebindToSigned<Floats::Tag> integers;

    // x = 2^exponent (1 + t), with 1 + t between sqrt(1/2) and sqrt(2).
    constexpr int kMantissaBits = 23;
    constexpr auto kLowest = std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float> / 2);
    const auto bits = hn::BitCast(integers, x.raw);
    const auto exponent = hn::ShiftRight<kMantissaBits>(hn::Sub(bits, hn::Set(integers, kLowest)));
    const auto reduced = hn::Sub(bits, hn::ShiftLeft<kMantissaBits>(exponent));
    const Floats t = Floats{hn::BitCast(floats, reduced)} - Floats::constant(1);

    Floats sum = series_[0];
    unroll<kSeries.size() - 1>(
        [&](auto i) TWIDDLE_INLINE_LAMBDA { sum = mul_add(sum, t, series_[i + 1]); });
    const Floats octaves{hn::ConvertTo(floats, exponent)};
    return mul_add(sum, t, mul_add(octaves, per_octave_, zero_or_nan(x)));
  }

 private:
  /// The minimax polynomial for log2(1 + t) / t, highest power first.
  static constexpr std::array kSeries = {0.170635396, -0.272698823, 0.297262672, -0.358961759,
                                         0.480465021, -0.721375874, 1.44269973};

  Floats per_octave_;
  std::array<Floats, kSeries.size()> series_;
};

}  // namespace twiddle::simd::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
