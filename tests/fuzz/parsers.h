// Everything that reads bytes from outside, as the fuzzer and the tests both drive it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace twiddle::test {

struct Parser {
  const char* name;
  /// Inputs that it accepts.
  std::vector<std::string> (*examples)();
  /// Parses, uses the result as the product would, and checks that it can be saved and read back.
  void (*use)(std::string_view input);

  /// Whether `input` was accepted. Throws `std::logic_error` unless it either worked or was refused
  /// with one line of valid UTF-8.
  bool accepts(std::string_view input) const;
};

std::span<const Parser> parsers();

}  // namespace twiddle::test
