#include "core/check.h"

#include <system_error>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace twiddle {

void require_in_range(std::string_view name, Index value, Index lowest, Index highest) {
  require(value >= lowest && value <= highest, "{} is {}; expected {} to {}", name, value, lowest,
          highest);
}

void require_format_version(Index version, Index newest) {
  require(version >= 1, "it has format_version {}; expected at least 1", version);
  require(version <= newest,
          "it has format_version {}, which needs a newer twiddle; this one reads up to {}", version,
          newest);
}

int choose(std::string_view what, std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    reject("{} is {}; expected one of: {}", what, quote(name), fmt::join(names, ", "));
  return static_cast<int>(found - names.begin());
}

void fail_io(int code, std::string_view action, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(code);
  throw Error(ErrorKind::io, fmt::format("cannot {} {}: {}", action, quote(path.native()), reason),
              code);
}

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

std::string quote_for_shell(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

Index checked_product(Index a, Index b) {
  Index product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} x {} overflows 64 bits", a, b);
  return product;
}

Index checked_sum(Index a, Index b) {
  Index sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} overflows 64 bits", a, b);
  return sum;
}

}  // namespace twiddle
