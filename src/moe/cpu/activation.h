#pragma once

#include <numbers>

#include "moe/cpu/blocking.h"
#include "simd/math.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

/// x sigmoid(-minus).
TWIDDLE_INLINE Lanes gated_by(Lanes x, Lanes minus) {
  return x / (Lanes::constant(1) + exp(minus));
}

/// In place, on whole packs.
inline void activate(Activation activation, float* values, Index count) {
  const auto apply = [=](const auto& function) TWIDDLE_INLINE_LAMBDA {
    for (Index i = 0; i < count; i += kLanes) function(Lanes::load(values + i)).store(values + i);
  };
  switch (activation) {
    case Activation::none: return;
    case Activation::relu:
      return apply([](Lanes x) TWIDDLE_INLINE_LAMBDA { return at_least(x, Lanes::constant(0)); });
    case Activation::silu:
      return apply([](Lanes x) TWIDDLE_INLINE_LAMBDA { return gated_by(x, -x); });
    case Activation::gelu:
      return apply([](Lanes x) TWIDDLE_INLINE_LAMBDA { return x * normal_cdf(x); });
    case Activation::gelu_tanh:
      return apply([](Lanes x) TWIDDLE_INLINE_LAMBDA {
        constexpr double kSlope = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
        return gated_by(
            x, x * mul_add(x * x, Lanes::constant(kSlope * 0.044715), Lanes::constant(kSlope)));
      });
  }
}

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
