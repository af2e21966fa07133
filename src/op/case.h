// An operation at one size, ready to be checked and timed.
#pragma once

#include <complex>
#include <functional>
#include <map>
#include <optional>
#include <random>

#include "core/stopwatch.h"
#include "op/work.h"
#include "twiddle/array.h"

namespace twiddle::op {

/// What a report says of a case. A field is empty where it does not apply.
struct Label {
  std::string kernel;
  std::optional<std::string> direction = {};
  std::optional<Index> n_fft = {};
  std::optional<Index> batch = {};
  std::optional<std::vector<Index>> shape = {};  ///< The input's.
  std::optional<std::string> dtype = {};
  std::string implementation = {};  ///< A case may name a variant here.
  std::optional<std::string> note = {};
};

inline std::vector<Index> extents_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// A case that is planned on a device, with its data in place.
struct Trial {
  double plan_ms = 0;
  std::function<void(int threads)> run;
  /// The error of the latest run's result against float64.
  std::function<double()> error;
  /// In place of the case's, on a device that works in a coarser type.
  std::optional<double> most_error = std::nullopt;
};

struct Case {
  /// The error of the trial's latest run. Throws if that is more than the case allows.
  double check(const Trial& trial, std::string_view where) const;

  Label label;
  double flops = 0;
  double bytes = 0;
  /// How many of its products fit in the place of one float32 FMA: four of bytes, or two of shorts.
  double products_per_fma = 1;
  double most_error = 0;
  std::function<Trial(Device)> prepare = {};
  /// What else a peer needs, to set up the same problem.
  std::map<std::string, std::vector<Index>> sizes = {};
  bool is_for_gpus = false;  ///< It would take the CPU too long.
};

/// In the L2 norm.
class RelativeError {
 public:
  void add(std::complex<double> actual, std::complex<double> exact) {
    errors_ += std::norm(actual - exact);
    squares_ += std::norm(exact);
  }
  double value() const { return std::sqrt(errors_ / squares_); }

 private:
  double errors_ = 0;
  double squares_ = 0;
};

/// Uniformly from -1 to 1, in the real and in any imaginary part.
template <class T>
Array<T> random_array(const Shape& shape, Index seed) {
  using Real = decltype(std::real(T()));
  const Array<T> values(shape);
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<Real> uniform(-1, 1);
  std::generate_n(reinterpret_cast<Real*>(values.data()), values.size() * sizeof(T) / sizeof(Real),
                  [&] { return uniform(generator); });
  return values;
}

}  // namespace twiddle::op
