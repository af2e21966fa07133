// Between parts of rows, of any element type and stride, and dense floats.
#pragma once

#include "moe/cpu/blocking.h"
#include "simd/half.h"
#include "simd/transpose.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::moe::inline TWIDDLE_TARGET {

template <class T>
void read_run_of(const Run& run, float* to) {
  const T* const from = reinterpret_cast<const T*>(run.data);
  const Index count = run.count;
  const Index stride = run.stride / Index{sizeof(T)};
  Index i = 0;
  for (; stride == 1 && i + kLanes <= count; i += kLanes)
    simd::load_widened(from + i).store(to + i);
  for (; i < count; ++i) to[i] = static_cast<float>(from[i * stride]);
  for (; i % kPanel != 0; ++i) to[i] = 0;
}

template <class T>
void write_run_of(const float* from, const Run& run) {
  T* const to = reinterpret_cast<T*>(run.data);
  const Index count = run.count;
  const Index stride = run.stride / Index{sizeof(T)};
  Index i = 0;
  for (; stride == 1 && i + kLanes <= count; i += kLanes)
    simd::store_narrowed(Lanes::load(from + i), to + i);
  for (; i < count; ++i) to[i * stride] = T(from[i]);
}

/// Zeros follow, up to a multiple of `kPanel`.
inline void read_run(const Run& run, float* to) {
  with_element(run.format, []<class T>(T) { return &read_run_of<T>; })(run, to);
}

inline void write_run(const float* from, const Run& run) {
  with_element(run.format, []<class T>(T) { return &write_run_of<T>; })(from, run);
}

inline void add_run(const Run& run, float weight, float* sums) {
  std::array<float, kMostRunValues> terms;
  read_run(run, terms.data());
  for (Index i = 0; i < run.count; i += kLanes)
    mul_add(Lanes::constant(weight), Lanes::load(&terms[i]), Lanes::load(sums + i)).store(sums + i);
}

}  // namespace twiddle::moe::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
