// Between complex numbers in memory and packs of their real and imaginary parts.
//
// Shuffles stay within 128-bit blocks, so the numbers land in the lanes in the order of
// `interleaved_element`. Lanes are independent, and most callers need not know.
#pragma once

#include <algorithm>
#include <array>

#include "simd/pack.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::simd::inline TWIDDLE_TARGET {

/// Which of kLanes neighbouring numbers is in `lane`. Reversing the lanes reverses the numbers.
template <class T>
constexpr int interleaved_element(int lane) {
  constexpr int kLanes = Pack<T>::kLanes;
  constexpr int kHalfBlock = std::max<int>(std::min<int>(16 / sizeof(T), kLanes) / 2, 1);
  const int half = lane / kHalfBlock;
  return half % 2 * (kLanes / 2) + half / 2 * kHalfBlock + lane % kHalfBlock;
}

/// The real parts and the imaginary parts of the kLanes numbers at `from`.
template <class T>
TWIDDLE_INLINE std::array<Pack<T>, 2> load_interleaved(const T* from) {
  [[maybe_unused]] const typename Pack<T>::Tag tag;
  const auto a = Pack<T>::load(from).raw;
  const auto b = Pack<T>::load(from + Pack<T>::kLanes).raw;
#if HWY_TARGET == HWY_SCALAR
  return {{{a}, {b}}};
#else
  if constexpr (sizeof(T) == 8) {
    return {{{hn::InterleaveLower(tag, a, b)}, {hn::InterleaveUpper(tag, a, b)}}};
  } else {
#if HWY_TARGET == HWY_AVX3
    return {{{{_mm512_shuffle_ps(a.raw, b.raw, 0x88)}}, {{_mm512_shuffle_ps(a.raw, b.raw, 0xDD)}}}};
#elif HWY_TARGET == HWY_AVX2
    return {{{{_mm256_shuffle_ps(a.raw, b.raw, 0x88)}}, {{_mm256_shuffle_ps(a.raw, b.raw, 0xDD)}}}};
#else
    return {{{hn::ConcatEven(tag, b, a)}, {hn::ConcatOdd(tag, b, a)}}};
#endif
  }
#endif
}

/// The reverse of `load_interleaved`.
template <class T>
TWIDDLE_INLINE void store_interleaved(Pack<T> re, Pack<T> im, T* to) {
#if HWY_TARGET == HWY_SCALAR
  re.store(to);
  im.store(to + 1);
#else
  const typename Pack<T>::Tag tag;
  Pack<T>{hn::InterleaveLower(tag, re.raw, im.raw)}.store(to);
  Pack<T>{hn::InterleaveUpper(tag, re.raw, im.raw)}.store(to + Pack<T>::kLanes);
#endif
}

template <class T>
TWIDDLE_INLINE Pack<T> reversed(Pack<T> a) {
  return {hn::Reverse(typename Pack<T>::Tag(), a.raw)};
}

}  // namespace twiddle::simd::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
