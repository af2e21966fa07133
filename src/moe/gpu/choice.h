// Which variant a tiled product takes: the cheapest by the model, or the quickest when timed.
#pragma once

#include "moe/gpu/product.h"

namespace twiddle::moe {

/// Those of the best method that the operands and the device allow, cheapest first.
std::vector<Variant> candidates(const Product& product, Method best = Method::mma);

/// The first call with each variant on tensor cores checks it, and so waits for the device.
Variant choose_variant(const Product& product);

void run_product(const Product& product, gpu::Staging& staging, Stream stream);

/// Each product that this thread runs during `work` times its candidates. The process then keeps to
/// the quickest, for those weights' shape and about that many rows.
void with_timed_tilings(FunctionRef<void()> work);

/// Whether a variant's tiling agrees with FMAs on a small product. It warns on stderr, once, if
/// not.
bool tensor_cores_work(Device device, const Variant& variant);

}  // namespace twiddle::moe
