// What the FFT plan hands to its per-ISA kernels.
#pragma once

#include <array>

#include "fft/backend.h"
#include "fft/cpu/tables.h"

namespace twiddle::fft {

inline constexpr int kMostLanes = 16;

/// One tile's worth of signals. Lanes beyond the batch repeat its last signal.
template <class T>
struct Lines {
  std::array<const T*, kMostLanes> in;
  std::array<T*, kMostLanes> out;
  Index in_stride;  ///< Between a signal's elements, counted in elements, as is `out_stride`.
  Index out_stride;
};

template <class T>
struct FftKernels {
  Index lanes;
  /// `scratch` holds `tables.slots` slots.
  void (*complex)(const Tables<T>& tables, Direction direction, const Lines<T>& lines, T* scratch);
  /// `scratch` holds `tables.complex.slots + tables.bins()` slots.
  void (*real)(const RealTables<T>& tables, Direction direction, const Lines<T>& lines, T* scratch);
};

}  // namespace twiddle::fft
