// The cyclic convolution of two real planes with one kernel, as the parts of a complex plane.
//
// Neighbouring columns fill the lanes as they lie, so only the rows are transposed. Each row is
// transformed, multiplied and transformed back while it is in the first cache. The forward stages
// are the transposed ones, so that no bin is ever put in order.
#pragma once

#include "fft/cpu/kernels.h"

namespace twiddle::fft {

/// Both lengths are multiples of the lanes.
template <class T>
struct PlaneTables {
  Tables<T> down;
  Tables<T> across;
};

/// `planes` is two dense planes. `tiles` holds a tile of `down` for each run of columns, and then
/// one of `across`. `response` is as large as `planes`.
template <class T>
struct PlaneKernels {
  Index lanes;
  void (*find_response)(const PlaneTables<T>&, const T* planes, T* response, T* tiles);
  void (*filter)(const PlaneTables<T>&, T* planes, const T* response, T* tiles);
};

}  // namespace twiddle::fft
