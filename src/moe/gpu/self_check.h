#pragma once

#include "moe/gpu/variant.h"

namespace twiddle::moe {

/// Whether the tensor-core kernel with this variant's weights and tiles agrees with the plain one
/// on a small product. The first call for each waits for the device, and warns on stderr if not.
bool tensor_cores_work(Device device, const Variant& variant);

}  // namespace twiddle::moe
