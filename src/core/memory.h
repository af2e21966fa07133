// Aligned host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

#include "twiddle/view.h"

namespace twiddle {

/// A cache line, and the widest vector.
inline constexpr Index kAlignment = 64;

/// Uninitialised and aligned. Throws `ErrorKind::out_of_memory` if there is no room.
std::shared_ptr<std::byte> allocate_host(Index bytes);

template <class T>
struct AlignedAllocator {
  using value_type = T;

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kAlignment}));
  }
  void deallocate(T* block, std::size_t /*count*/) {
    ::operator delete(block, std::align_val_t{kAlignment});
  }
  friend bool operator==(AlignedAllocator, AlignedAllocator) = default;
};

/// For a table that is loaded a whole register at a time.
template <class T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

template <class T, class Allocator>
Index bytes_of(const std::vector<T, Allocator>& table) {
  return static_cast<Index>(table.capacity() * sizeof(T));
}

/// For non-empty host views of one shape.
void copy_on_host(const UntypedView& from, const UntypedView& to);

/// Sets every element of a host view to zero bytes.
void clear_on_host(const UntypedView& view);

}  // namespace twiddle
