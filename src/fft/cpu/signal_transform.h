// The transform of one complex signal, whose own parts fill the lanes and the threads.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fft/cpu/kernels.h"

namespace twiddle::fft {

/// Beyond this, a prime's convolution no longer fits in cache across the lanes.
inline constexpr Index kLargestPrimeInTile = 2048;

template <class T>
class SignalTransform {
 public:
  virtual ~SignalTransform() = default;

  /// `out` may be `in`. `scratch` is aligned.
  virtual void run(Scaling<T> scaling, Signal<const T> in, Signal<T> out, int threads,
                   T* scratch) const = 0;
  /// In scalars, and a multiple of the alignment.
  virtual Index scratch_size(int threads) const = 0;
  virtual Index table_bytes() const = 0;
  virtual std::string describe() const = 0;
};

/// The rows of the best fold, if the length has two factors that are each at least `lanes`.
std::optional<Index> choose_fold(Index length, Index lanes);

template <class T>
std::unique_ptr<SignalTransform<T>> make_fold(Index rows, Index columns);

template <class T>
std::unique_ptr<SignalTransform<T>> make_bluestein(Index length);

/// A fold if there is one, and otherwise Bluestein's.
template <class T>
std::unique_ptr<SignalTransform<T>> make_signal_transform(Index length) {
  const std::optional<Index> rows = choose_fold(length, fft_kernels<T>().lanes);
  return rows ? make_fold<T>(*rows, length / *rows) : make_bluestein<T>(length);
}

}  // namespace twiddle::fft
