#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "core/check.h"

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

/// As `get`, which would cast any number at all to an integer.
template <class T>
T value_of(const Json& json) {
  if constexpr (std::is_same_v<T, std::vector<Index>>) {
    T items;
    for (const Json& item : json.get_ref<const Json::array_t&>())
      items.push_back(value_of<Index>(item));
    return items;
  } else if constexpr (std::is_same_v<T, Index>) {
    const auto number = json.get<double>();
    const bool fits = json.is_number_integer()
                          ? (json.get<Index>() < 0) == (number < 0)
                          : number == std::trunc(number) && std::abs(number) < 0x1p63;
    require(fits, "{} is not an integer of 64 bits", number);
    return json.get<Index>();
  } else {
    return json.get<T>();
  }
}

}  // namespace twiddle
