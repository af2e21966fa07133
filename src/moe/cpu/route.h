// Scores, and the choice of each token's experts.
#pragma once

#include "twiddle/moe.h"

namespace twiddle::moe {

void route_on_cpu(const Floats& logits, const View<std::int32_t>& ids, const View<float>& probs,
                  const Router& router, const RunOptions& options);

}  // namespace twiddle::moe
