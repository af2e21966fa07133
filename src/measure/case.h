// What a kernel supplies to join `twiddle bench`.
#pragma once

#include <complex>
#include <functional>
#include <random>

#include "measure/bench.h"
#include "twiddle/run.h"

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
void fill_random(const Array<std::complex<T>>& values, Index seed) {
  fill_random(std::span(reinterpret_cast<T*>(values.data()), 2 * values.size()), seed);
}

}  // namespace twiddle::measure
