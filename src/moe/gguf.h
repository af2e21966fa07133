// GGUF's block formats. A block is a float16 scale and then 32 small integers. Q8_0 has a signed
// byte for each. Q4_0 has weights 0 to 15 in the low nibbles and the rest in the high ones, plus 8.
#pragma once

#include <array>

#include "moe/format.h"

namespace twiddle::moe {

using BlockValues = std::array<float, kQuantBlock>;

/// Writes the bytes that GGUF's own tools would. Returns false if the scale is not finite.
bool quantize_block(Format format, const BlockValues& values, std::byte* block);

BlockValues dequantize_block(Format format, const std::byte* block);

}  // namespace twiddle::moe
