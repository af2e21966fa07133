#include "twiddle/device.h"

#include <array>

#include "core/check.h"
#include "core/text.h"

namespace twiddle {
namespace {

constexpr std::array<std::string_view, 3> kKindNames = {"cpu", "cuda", "webgpu"};

}  // namespace

Device Device::parse(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, ':');
  const auto* found = std::ranges::find(kKindNames, parts[0]);
  const auto kind = static_cast<DeviceKind>(found - kKindNames.begin());
  const int index = parts.size() == 1 ? 0 : parse_integer<int>(parts[1]).value_or(-1);
  if (found == kKindNames.end() || parts.size() > 2 || index < 0 ||
      (kind == DeviceKind::cpu && index > 0)) {
    reject("device is {}; expected cpu, cuda[:n] or webgpu[:n]", quote(name));
  }
  return {.kind = kind, .index = index};
}

std::string to_string(Device device) {
  const std::string_view kind = kKindNames.at(static_cast<std::size_t>(device.kind));
  return device.is_cpu() ? std::string(kind) : fmt::format("{}:{}", kind, device.index);
}

DevicePreference::DevicePreference(std::string_view text) {
  if (trim(text) == "auto") return;
  try {
    for (const std::string_view name : split(text, ',')) devices_.push_back(Device::parse(name));
  } catch (const Error& error) {
    reject("{}, or a list of those, or auto", error.what());
  }
}

}  // namespace twiddle
