// The formats, and single elements of views whose type is known only at run time.
#pragma once

#include <array>
#include <cstring>
#include <limits>

#include "twiddle/moe.h"

namespace twiddle::moe {

inline constexpr Index kQuantBlock = 32;
/// Ids, offsets and orders are written in 32 bits.
inline constexpr Index kMostRows = std::numeric_limits<std::int32_t>::max();

constexpr bool is_quantized(Format format) { return format >= Format::q8_0; }

/// The bytes of `count` weights, which for a quantised format are whole blocks.
constexpr Index bytes_for(Format format, Index count) {
  constexpr std::array<Index, 5> kBlockBytes = {128, 64, 64, 34, 18};
  return count * kBlockBytes[static_cast<std::size_t>(format)] / kQuantBlock;
}

/// Whether tensor cores multiply these types, where tokens may be rounded to the weights'.
constexpr bool suit_tensor_cores(Format tokens, Format weights) {
  return weights == Format::bf16 ? tokens != Format::f16
                                 : weights == Format::f16 && tokens == weights;
}

/// Whether a product's result may be as coarse as 16-bit tokens make it.
constexpr bool allows_rounding(Format tokens, Format out, Compute compute) {
  return (tokens != Format::f32 && out != Format::f32) || compute == Compute::bf16;
}

/// Calls `body(T())` with the element type of a format that is not quantised.
template <class Body>
decltype(auto) with_element(Format format, const Body& body) {
  if (format == Format::f32) return body(float());
  return format == Format::f16 ? body(Float16()) : body(BFloat16());
}

/// `from` needs no alignment.
template <class T>
T read_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline float read_float(Format format, const std::byte* from) {
  return with_element(format, [&]<class T>(T) { return static_cast<float>(read_as<T>(from)); });
}

/// For a view of two axes, or of one with `i` as its index.
inline std::byte* address_of(const UntypedView& view, Index i, Index j = 0) {
  const Strides& strides = view.layout.strides();
  return view.data + (i * strides[0] + j * strides.back()) * view.element_bytes;
}

inline float at(const Floats& view, Index i, Index j = 0) {
  return read_float(view.format, address_of(view, i, j));
}

inline Index at(const Integers& view, Index i, Index j = 0) {
  const std::byte* const element = address_of(view, i, j);
  return view.element_bytes == 4 ? read_as<std::int32_t>(element) : read_as<Index>(element);
}

}  // namespace twiddle::moe
