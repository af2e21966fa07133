// Strided copies within one GPU. They are queued, and the host does not wait.
#pragma once

#include "gpu/kernel.h"
#include "twiddle/view.h"

namespace twiddle::gpu {

/// Whether the elements are made of aligned words of 16 or 32 bits.
bool can_copy_on_device(const UntypedView& from, const UntypedView& to);

void copy_on_device(const UntypedView& from, const UntypedView& to, Stream stream);
void clear_on_device(const UntypedView& view, Stream stream);
/// For floats or doubles.
void negate_on_device(const UntypedView& view, Stream stream);

/// For words of 2 or 4 bytes.
Kernel make_copy_kernel(Index word_bytes);

/// `view` as smaller elements, which a new last axis counts.
UntypedView split_elements(const UntypedView& view, Index part_bytes);

/// One of those parts of each element, with no new axis.
UntypedView part_of_elements(const UntypedView& view, Index part_bytes, Index part);

}  // namespace twiddle::gpu
