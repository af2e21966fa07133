// Usage: fuzzer --PARSER CORPUS [libFuzzer's options]
// It adds the parser's examples to the folder CORPUS. Without arguments, it lists the parsers.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "parsers.h"

namespace {
const twiddle::test::Parser* chosen = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const auto& parser : twiddle::test::parsers()) {
    if (*count == 1) fmt::print("{}\n", parser.name);
    if (*count > 2 && (*arguments)[1] == fmt::format("--{}", parser.name)) chosen = &parser;
  }
  if (chosen == nullptr) std::exit(*count == 1 ? 0 : 2);
  const std::filesystem::path corpus = (*arguments)[2];
  if (std::filesystem::is_regular_file(corpus)) return 0;  // One input, to run again.
  std::filesystem::create_directories(corpus);
  for (int number = 0; const std::string& example : chosen->examples())
    std::ofstream(corpus / fmt::format("example-{}", number++)) << example;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
