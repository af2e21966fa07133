// A stable sort of choices by expert, on a GPU.
#pragma once

#include "gpu/kernel.h"
#include "twiddle/moe.h"

namespace twiddle::moe {

gpu::Kernel make_count_kernel();
gpu::Kernel make_sort_kernel();

/// It never falls as the choices grow.
Index sort_scratch_bytes(Index choices, Index experts);

/// `ids` is [T, k]. `picks` gets each choice's row, or -1 if it names no expert.
void launch_sort(const Integers& ids, const UntypedView& offsets, const UntypedView& order,
                 const UntypedView& picks, std::byte* scratch, Stream stream);

}  // namespace twiddle::moe
