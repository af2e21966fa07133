#include "gpu/webgpu/heap.h"

#include <sys/mman.h>

#include "core/check.h"
#include "core/forks.h"
#include "core/integer.h"

namespace twiddle::gpu::webgpu {

std::shared_ptr<std::byte> Heap::allocate(Index bytes) {
  const std::uint64_t most = queue_.limits.buffer_bytes / 4 * 4;
  if (static_cast<std::uint64_t>(bytes) > most) {
    fail(ErrorKind::out_of_memory, "WebGPU cannot allocate {} bytes: a buffer holds at most {}",
         bytes, most);
  }
  bytes = round_up(std::max<Index>(bytes, 1), 4);
  Owned buffer = [&] {
    const auto lock = queue_.lock();
    return queue_.create_buffer(bytes, kStorage | kCopySource | kCopyTarget);
  }();
  void* const range = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED)
    fail(ErrorKind::out_of_memory, "cannot reserve {} bytes of addresses", bytes);
  {
    const std::scoped_lock lock(mutex_);
    blocks_.emplace(static_cast<std::byte*>(range), Block{std::move(buffer), bytes});
  }
  // WebGPU itself keeps a released buffer until the work that uses it is done.
  return {static_cast<std::byte*>(range), [this, bytes](std::byte* address) {
            if (is_forked()) return;
            const std::scoped_lock lock(mutex_);
            blocks_.erase(address);
            ::munmap(address, bytes);
          }};
}

Heap::Location Heap::locate(const std::byte* first, Index bytes) const {
  const std::scoped_lock lock(mutex_);
  const auto block = blocks_.lower_bound(first);
  require(block != blocks_.end() && first - block->first + bytes <= block->second.bytes,
          "a view reaches outside the arrays of its WebGPU device");
  return {.buffer = block->second.buffer.get(), .offset = first - block->first};
}

}  // namespace twiddle::gpu::webgpu
