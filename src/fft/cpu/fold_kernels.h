// The kernels of a fold. `FftKernels` describes them.
#pragma once

#include "fft/cpu/kernels.h"
#include "simd/target.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {

template <class T>
struct FoldKernels {
  static void fold_columns(const FoldTables<T>& tables, Direction direction, Signal<const T> in,
                           Range blocks, T* middle, T* scratch);
  static void fold_rows(const FoldTables<T>& tables, Scaling<T> scaling, Signal<T> out,
                        Range blocks, T* middle, T* scratch);
  static void stream_columns(const FoldTables<T>& tables, Source<T> source, Range blocks, T* middle,
                             T* scratch);
  static void stream_rows(const FoldTables<T>& tables, T scale, Sink<T> sink, Range blocks,
                          T* middle, T* scratch);
};

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
