#include "core/memory.h"

#include <cstdlib>

#include <sys/mman.h>

#include "core/check.h"
#include "twiddle/array.h"

namespace twiddle {
namespace {

/// Fewer faults and TLB misses for a large array, where the system grants them only on request.
void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, block, bytes) != nullptr) {
    ::madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

std::shared_ptr<std::byte> allocate_host(Index bytes) {
  // Aligned by hand: glibc reuses a freed block for malloc, but often maps fresh pages for
  // memalign, and faulting them in costs as much as a kernel.
  std::size_t room = static_cast<std::size_t>(bytes) + kAlignment;
  void* block = std::malloc(room);
  if (block == nullptr) fail(ErrorKind::out_of_memory, "cannot allocate {} bytes", bytes);
  prefer_huge_pages(block, room);
  const std::shared_ptr<void> owner(block, std::free);
  return {owner, static_cast<std::byte*>(std::align(kAlignment, bytes, block, room))};
}

Buffer::Buffer(Index count, Index element_bytes, Device device)
    : bytes_(checked_product(count, element_bytes)), device_(device) {
  require(bytes_ >= 0, "a buffer's size is {} bytes; expected 0 or more", bytes_);
  if (!device.is_cpu()) fail(ErrorKind::unavailable, "this build has no GPU back end");
  memory_ = allocate_host(bytes_);
}

}  // namespace twiddle
