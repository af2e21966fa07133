#include "moe/format.h"

#include "core/check.h"

namespace twiddle::moe {
namespace {

constexpr std::array<std::string_view, 5> kFormats = {"f32", "f16", "bf16", "q8_0", "q4_0"};
constexpr std::array<std::string_view, 5> kActivations = {"none", "relu", "silu", "gelu",
                                                          "gelu_tanh"};

}  // namespace

std::string_view to_string(Format format) { return kFormats.at(static_cast<std::size_t>(format)); }

Format parse_format(std::string_view name) {
  return static_cast<Format>(choose("format", name, kFormats));
}

std::string_view to_string(Activation activation) {
  return kActivations.at(static_cast<std::size_t>(activation));
}

Activation parse_activation(std::string_view name) {
  return static_cast<Activation>(choose("activation", name, kActivations));
}

}  // namespace twiddle::moe
