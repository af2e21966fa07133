#include "moe/format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"

namespace twiddle::moe {
namespace {

constexpr std::array<std::string_view, 5> kFormats = {"f32", "f16", "bf16", "q8_0", "q4_0"};
constexpr std::array<std::string_view, 5> kActivations = {"none", "relu", "silu", "gelu",
                                                          "gelu_tanh"};

template <class Enum>
Enum parse(std::string_view what, std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    reject("{} is {}; expected one of: {}", what, quote(name), fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view to_string(Format format) { return kFormats.at(static_cast<std::size_t>(format)); }

Format parse_format(std::string_view name) { return parse<Format>("format", name, kFormats); }

std::string_view to_string(Activation activation) {
  return kActivations.at(static_cast<std::size_t>(activation));
}

Activation parse_activation(std::string_view name) {
  return parse<Activation>("activation", name, kActivations);
}

}  // namespace twiddle::moe
