#pragma once

#include <complex>
#include <memory>
#include <string>
#include <vector>

#include "twiddle/array.h"
#include "twiddle/error.h"
#include "twiddle/run.h"

namespace twiddle::fft {

namespace detail {
class PlanState;
}

/// A batch of discrete Fourier transforms, for signals of one shape and of element type T: float,
/// double, or the std::complex of either.
///
/// `forward` is X[k] = sum over j of x[j] exp(-2 pi i j k / n), unscaled, and `inverse` carries the
/// 1/n. A real signal's spectrum holds bins 0 to n/2; `inverse` ignores the imaginary parts of
/// bin 0 and, for even n, of bin n/2. The relative L2 error is at most 3e-7 in float and 6e-16 in
/// double if no prime factor of n is above 13, and twice that otherwise.
///
/// Views may have any strides. A complex output may be the very same view as the input; otherwise
/// the two must not overlap, and the input keeps its bits.
///
/// A GPU takes float signals along the last axis, with n up to 4096 and no prime factor above 13.
///
/// A plan is immutable and cheap to copy, and any number of threads may run it at once.
template <class T>
class Plan {
 public:
  using Bin = std::complex<decltype(std::real(T()))>;

  /// `axes` names the one axis to transform; a negative one counts from the end.
  explicit Plan(const Shape& shape, const std::vector<int>& axes = {-1},
                const DevicePreference& device = Device::cpu());

  /// These two return a new array, on the same device as their argument.
  Array<Bin> forward(const View<const T>& signal, const RunOptions& options = {}) const;
  Array<T> inverse(const View<const Bin>& spectrum, const RunOptions& options = {}) const;

  void forward(const View<const T>& signal, const View<Bin>& spectrum,
               const RunOptions& options = {}) const;
  void inverse(const View<const Bin>& spectrum, const View<T>& signal,
               const RunOptions& options = {}) const;

  const Shape& shape() const;
  const Shape& spectrum_shape() const;
  /// Enough for either direction.
  Index workspace_bytes(int threads = 0) const;

  Device device() const;
  /// Why the plan is on `device()`.
  const std::string& placement() const;
  /// How the transform is factored, for people to read.
  std::string schedule() const;

 private:
  std::shared_ptr<const detail::PlanState> state_;
};

extern template class Plan<float>;
extern template class Plan<double>;
extern template class Plan<std::complex<float>>;
extern template class Plan<std::complex<double>>;

}  // namespace twiddle::fft
