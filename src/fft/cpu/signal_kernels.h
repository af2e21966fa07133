// The kernels that go point by point along one signal. `FftKernels` describes them.
#pragma once

#include "fft/cpu/kernels.h"
#include "simd/target.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {

template <class T>
struct SignalKernels {
  static void untangle(const Root<T>* factors, Direction direction, Index half, Signal<const T> in,
                       Signal<T> out);
  static void filter_pairs(const Root<T>* factors, const Root<T>* response, Index half, T* bins);
  static void multiply(const Root<T>* factors, Index count, int conjugates, Signal<const T> in,
                       Signal<T> out);
};

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
