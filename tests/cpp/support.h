#pragma once

#include <algorithm>
#include <complex>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "twiddle/array.h"
#include "twiddle/error.h"

namespace twiddle::test {

/// Whether `call` throws an `Error` of this kind whose message contains `words`.
template <class Call>
testing::AssertionResult refuses(const Call& call, std::string_view words,
                                 ErrorKind kind = ErrorKind::invalid_argument) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

template <class T = float>
std::vector<T> noise(Index count, unsigned seed = 1) {
  std::mt19937 generator(seed);
  using Real = decltype(std::real(T()));
  std::uniform_real_distribution<Real> uniform(-1, 1);
  std::vector<T> values(count);
  std::generate_n(reinterpret_cast<Real*>(values.data()), count * sizeof(T) / sizeof(Real),
                  [&] { return uniform(generator); });
  return values;
}

/// From any device.
template <class T>
std::vector<T> values_of(const Array<T>& array) {
  std::vector<T> values(array.size());
  copy(array, View<T>(values.data(), array.shape()));
  return values;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

/// How many times this process has called operator new.
Index allocations();

}  // namespace twiddle::test
