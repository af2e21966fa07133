// The host's side of cuda/vector.cu: products whose rows are in the order of their choices.
#pragma once

#include "moe/gpu/product.h"

namespace twiddle::moe {

/// In place of a product's offsets and order. Every view is on its GPU.
struct Choices {
  std::optional<Integers> ids = std::nullopt;  ///< [T, k]. A lone expert needs none.
  /// If there are any, the result is each token's weighted sum. The weights run along their depth.
  std::optional<Floats> probs = std::nullopt;
  /// If there are any, they get what `launch_sort` would give them.
  std::byte* picks = nullptr;
};

/// Whether the kernel can take it, and reading an expert once for each of its rows costs less than
/// tiles would. A lone token always passes the second test.
bool suits_vectors(const Product& product, Index tokens);

Variant vector_variant(const Product& product, const Choices& choices);
void launch_vectors(const Product& product, const Choices& choices, Stream stream);

}  // namespace twiddle::moe
