// The memory that this process may use.
#pragma once

#include <string_view>

#include "twiddle/shape.h"

namespace twiddle {

/// Throws `ErrorKind::out_of_memory` if `bytes` more would pass the machine's memory, a cgroup's
/// cap or the limit on address space. `malloc` would grant the first two, and the process would be
/// killed when it touched the pages. Small amounts pass unchecked.
void require_memory(Index bytes, std::string_view purpose);

}  // namespace twiddle
