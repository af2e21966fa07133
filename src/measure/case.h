// What a kernel supplies to join `twiddle bench` or `twiddle calibrate`.
#pragma once

#include <complex>
#include <functional>
#include <random>

#include "measure/bench.h"
#include "twiddle/moe.h"
#include "twiddle/spectral.h"

namespace twiddle::measure {

/// A case that is planned on a device, with its data in place.
struct Trial {
  double plan_ms = 0;
  std::function<void(int threads)> run;
  /// The error of the latest run's result against float64.
  std::function<double()> error;
  /// In place of the case's, on a device that works in a coarser type.
  std::optional<double> most_error = std::nullopt;
};

/// One kernel at one size.
struct Case {
  /// The fields that describe the case, from `kernel` to `dtype`. `implementation` may name a
  /// variant.
  Row row;
  double flops;
  double bytes;
  double most_error;
  std::function<Trial(Device)> prepare;
};

/// The error of the trial's latest run. Throws if that is more than the case allows.
double check(const Trial& trial, const Case& any_case, std::string_view kernel, Device device);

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

/// T is the signal's type.
template <class T>
Case fft_case(Index batch, Index length, bool is_forward, Index seed);
/// `samples` is (clips, length).
Case mel_case(Index n_fft, const Shape& samples, Index seed);
Case stft_case(Index samples);
Case welch_case(Index samples);
Case learned_mel_case(Index frames);
/// T is float or double.
template <class T>
Case bracket_case(const Shape& shape, const spectral::BracketOptions& options, Index seed);

struct ProductTypes {
  moe::Format tokens;
  moe::Format weights;
  moe::Compute compute = moe::Compute::f32;
};
/// `sizes` is (T, K, N), or for a grouped product (T, E, K, N).
Case product_case(const Shape& sizes, const ProductTypes& types);
/// `sizes` is (T, k, E, H, I).
Case layer_case(const Shape& sizes, const ProductTypes& types);

/// The benchmark's.
std::vector<Case> fft_cases(const BenchOptions& options);
std::vector<Case> mel_cases(const BenchOptions& options);
std::vector<Case> learned_cases(const BenchOptions& options);
std::vector<Case> bracket_cases(const BenchOptions& options);
std::vector<Case> moe_cases(const BenchOptions& options);
std::vector<Case> matmul_cases(const BenchOptions& options);

/// The usual states, or else (2, 2, side, side, planes) for each pair that fits in 512 MB.
std::vector<Shape> bracket_shapes(const std::vector<Index>& sides,
                                  const std::vector<Index>& planes);
Row bracket_row(std::string kernel, const Shape& shape);

/// The rows of 32 experts as real routing skews them: from 879 down to 1, with a median of 11.
std::vector<Index> skewed_rows();

inline std::vector<Index> given_or(const std::vector<Index>& given,
                                   const std::vector<Index>& fallback) {
  return given.empty() ? fallback : given;
}

/// Fills `values` uniformly from -1 to 1.
template <class T>
void fill_random(std::span<T> values, Index seed) {
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<T> uniform(-1, 1);
  for (T& value : values) value = uniform(generator);
}

template <class T>
void fill_random(const Array<T>& values, Index seed) {
  using Real = decltype(std::real(T()));
  fill_random(
      std::span(reinterpret_cast<Real*>(values.data()), values.size() * sizeof(T) / sizeof(Real)),
      seed);
}

}  // namespace twiddle::measure
