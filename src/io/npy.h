#pragma once

#include <bit>

#include "core/atomic_file.h"
#include "twiddle/view.h"

namespace twiddle::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr char kNpyByteOrder = std::endian::native == std::endian::little ? '<' : '>';

/// For data in C order. `type` is a Python literal.
void write_npy_header(AtomicFile& file, std::string_view type, const Shape& shape);

/// Writes a dense CPU array in version 1 of NumPy's format.
void write_npy(AtomicFile& file, const View<const float>& array);

}  // namespace twiddle::io
