// Throwing `Error`, and arithmetic on sizes that cannot overflow silently.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "twiddle/error.h"
#include "twiddle/shape.h"

namespace twiddle {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

/// Refuses an argument. Where the message's own arguments allocate, use `if` and `reject`.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  fail(ErrorKind::invalid_argument, message, std::forward<Args>(args)...);
}

template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) reject(message, std::forward<Args>(args)...);
}

void require_in_range(std::string_view name, Index value, Index lowest, Index highest);

/// Refuses a file of one of our own formats unless its version is from 1 to `newest`.
void require_format_version(Index version, Index newest);

/// The place of `name` among `names`. `what` is the argument.
int choose(std::string_view what, std::string_view name, std::span<const std::string_view> names);

/// Throws `ErrorKind::io` for errno `code`: `cannot <action> "<path>": <reason>`.
[[noreturn]] void fail_io(int code, std::string_view action, const std::filesystem::path& path);

/// Users' text for a message: in quotes, on one line, and valid UTF-8.
std::string quote(std::string_view text);

/// As one word of a shell command.
std::string quote_for_shell(std::string_view text);

Index checked_product(Index a, Index b);
Index checked_sum(Index a, Index b);

}  // namespace twiddle
