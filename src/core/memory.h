// Aligned host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "twiddle/view.h"

namespace twiddle {

/// A cache line, and the widest vector.
inline constexpr Index kAlignment = 64;

/// Uninitialised and aligned. Throws `ErrorKind::out_of_memory` if there is no room.
std::shared_ptr<std::byte> allocate_host(Index bytes);

/// Fewer faults and TLB misses for a large array, where the system grants them only on request.
void prefer_huge_pages(void* block, std::size_t bytes);

template <class T>
Index bytes_of(const std::vector<T>& table) {
  return static_cast<Index>(table.capacity() * sizeof(T));
}

/// For non-empty host views of one shape.
void copy_on_host(const UntypedView& from, const UntypedView& to);

/// Sets every element of a host view to zero bytes.
void clear_on_host(const UntypedView& view);

}  // namespace twiddle
