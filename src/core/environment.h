#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "core/text.h"

namespace twiddle {

/// An environment variable's trimmed value. A blank one counts as unset.
inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || trim(value).empty()) return std::nullopt;
  return std::string(trim(value));
}

/// Our folder under an XDG variable, which counts only if it is absolute, or else under `in_home`.
inline std::optional<std::filesystem::path> user_folder(const char* variable, const char* in_home) {
  if (const auto base = environment(variable); base && base->starts_with('/'))
    return std::filesystem::path(*base) / "twiddle";
  if (const auto home = environment("HOME"))
    return std::filesystem::path(*home) / in_home / "twiddle";
  return std::nullopt;
}

}  // namespace twiddle
