#pragma once

#include <cstdlib>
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

}  // namespace twiddle
