// The two 16-bit floating-point types, for storage. Both round to nearest, with ties to even.
#pragma once

#include <bit>
#include <cstdint>

namespace twiddle {

/// The upper half of a float: its range, with 8 bits of precision.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  constexpr explicit BFloat16(float value) : bits(narrow(std::bit_cast<std::uint32_t>(value))) {}
  constexpr explicit operator float() const {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }

 private:
  static constexpr std::uint16_t narrow(std::uint32_t wide) {
    const bool is_nan = (wide & 0x7FFFFFFF) > 0x7F800000;
    return (is_nan ? wide | 0x400000 : wide + 0x7FFF + (wide >> 16 & 1)) >> 16;
  }
};

/// IEEE 754's binary16: 11 bits of precision, up to 65504.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;
  constexpr explicit Float16(float value) : bits(narrow(std::bit_cast<std::uint32_t>(value))) {}
  constexpr explicit operator float() const {
    const std::uint32_t size = bits & 0x7FFF;
    const float value = size < 0x400    ? static_cast<float>(size) * 0x1p-24F
                        : size < 0x7C00 ? std::bit_cast<float>((size << 13) + kBiasGap)
                                        : std::bit_cast<float>(size << 13 | 0x7F800000);
    return bits == size ? value : -value;
  }

 private:
  static constexpr std::uint32_t kBiasGap = (127 - 15) << 23;

  static constexpr std::uint16_t narrow(std::uint32_t wide) {
    const std::uint32_t sign = wide >> 16 & 0x8000;
    const std::uint32_t size = wide & 0x7FFFFFFF;
    const auto value = std::bit_cast<float>(size);
    if (value < 0x1p-14F) {  // Subnormal. Beside a half, a float's last place is our unit.
      return sign | (std::bit_cast<std::uint32_t>(value + 0.5F) & 0x7FF);
    }
    if (value < 65520.0F) return sign | (size - kBiasGap + 0xFFF + (size >> 13 & 1)) >> 13;
    return sign | (size > 0x7F800000 ? 0x7E00 : 0x7C00);
  }
};

}  // namespace twiddle
