#include "moe/gguf.h"

#include <cmath>

namespace twiddle::moe {

bool quantize_block(Format format, const BlockValues& values, std::byte* block) {
  float peak = values[0];
  bool are_finite = true;
  for (const float value : values) {
    are_finite &= std::isfinite(value);
    if (std::abs(value) > std::abs(peak)) peak = value;
  }
  // Q4_0 reaches -8 but not 8, so its scale takes the sign that puts the peak there.
  const float scale = format == Format::q8_0 ? std::abs(peak) / 127 : peak / -8;
  const Float16 stored(scale);
  if (!are_finite || !std::isfinite(static_cast<float>(stored))) return false;
  std::memcpy(block, &stored, sizeof stored);
  block += sizeof stored;

  const float inverse = std::isfinite(1 / scale) ? 1 / scale : 0;
  if (format == Format::q8_0) {
    for (const float value : values) {
      const double scaled = value * inverse;  // Halves round away from zero.
      *block++ = static_cast<std::byte>(static_cast<int>(scaled + std::copysign(0.5, scaled)));
    }
  } else {
    const auto nibble = [&](Index k) {
      return std::min(static_cast<int>(values[k] * inverse + 8.5F), 15);
    };
    for (Index k = 0; k < 16; ++k)
      block[k] = static_cast<std::byte>(nibble(k) | nibble(k + 16) << 4);
  }
  return true;
}

BlockValues dequantize_block(Format format, const std::byte* block) {
  const auto scale = static_cast<float>(read_as<Float16>(block));
  block += sizeof(Float16);
  BlockValues values;
  for (Index k = 0; k < kQuantBlock; ++k) {
    const int level = format == Format::q8_0
                          ? read_as<std::int8_t>(block + k)
                          : (std::to_integer<int>(block[k % 16]) >> k / 16 * 4 & 15) - 8;
    values[k] = scale * static_cast<float>(level);
  }
  return values;
}

}  // namespace twiddle::moe
