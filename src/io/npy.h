#pragma once

#include "core/atomic_file.h"
#include "twiddle/view.h"

namespace twiddle::io {

/// Writes a dense CPU array in version 1 of NumPy's format.
void write_npy(AtomicFile& file, const View<const float>& array);

}  // namespace twiddle::io
