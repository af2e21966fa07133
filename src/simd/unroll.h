#pragma once

#include <utility>

#include "simd/target.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle {

template <class Body, int... kIndices>
TWIDDLE_INLINE void unroll(const Body& body, std::integer_sequence<int, kIndices...> /*indices*/) {
  (body(std::integral_constant<int, kIndices>()), ...);
}

/// Calls `body(i)` for each i in [0, kCount), with i a compile-time constant. Arrays indexed only
/// by such constants live in registers.
template <int kCount, class Body>
TWIDDLE_INLINE void unroll(const Body& body) {
  unroll(body, std::make_integer_sequence<int, kCount>());
}

}  // namespace twiddle
TWIDDLE_KERNEL_END
