#pragma once

#include "core/atomic_file.h"
#include "twiddle/learned/model.h"

namespace twiddle::io {

/// `save_model`, for a file that was opened before the work. The caller commits it.
void write_model(AtomicFile& file, const learned::Model& model);

}  // namespace twiddle::io
