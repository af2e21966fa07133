#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

namespace twiddle {

using Json = nlohmann::ordered_json;

/// On one line unless there is an `indent`. Bytes that are no UTF-8 become U+FFFD.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace twiddle
