#pragma once

#include <cstring>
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
  std::uniform_real_distribution<T> uniform(-1, 1);
  std::vector<T> values(count);
  for (T& value : values) value = uniform(generator);
  return values;
}

template <class T>
std::vector<T> values_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

/// How many times this process has called operator new.
Index allocations();

}  // namespace twiddle::test
