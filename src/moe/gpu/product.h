// Grouped products on a GPU: the choice of a variant, and its launches.
#pragma once

#include "gpu/staging.h"
#include "moe/gpu/variant.h"

namespace twiddle::moe {

/// Every view is on one GPU.
struct Product {
  Floats tokens;
  Floats weights;                   ///< [E, K, N]; if gated, N is twice the output's.
  std::optional<Integers> offsets;  ///< A lone expert needs none.
  std::optional<Floats> bias;       ///< [E, N]
  MutableFloats out;
  Activation activation = Activation::none;
  bool is_gated = false;
  /// Whether the result may be as coarse as 16-bit tokens make it.
  bool may_round = false;
  /// If there are any, row r is of token order[r] / choices.
  Index choices = 0;
  const std::int32_t* order = nullptr;
};

/// It does not check the tensor cores.
Variant choose_variant(const Product& product);

void launch(const Product& product, const Variant& variant, gpu::Staging& staging, Stream stream);

/// With the best variant that works here.
void run_product(const Product& product, gpu::Staging& staging, Stream stream);

}  // namespace twiddle::moe
