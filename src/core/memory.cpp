#include "core/memory.h"

#include <cstdlib>
#include <cstring>

#include "core/batch.h"
#include "core/check.h"
#include "core/os.h"
#include "core/quotas.h"

namespace twiddle {
namespace {

/// Calls `body(source, target, bytes)` for runs that are contiguous on both sides.
template <class Body>
void for_each_run(const UntypedView& from, const UntypedView& to, const Body& body) {
  Batch batch(from.layout, to.layout, from.layout.rank());
  const Batch::Axis last = batch.innermost();
  const bool ends_dense = last.in_stride == 1 && last.out_stride == 1;
  const Batch::Axis run = ends_dense ? batch.take_innermost_axis() : batch.take_longest_axis();
  const Index size = from.element_bytes;
  const Index together = run.in_stride == 1 && run.out_stride == 1 ? run.extent : 1;
  for (Index item = 0; item < batch.items(); ++item) {
    const Batch::Offsets at = batch.offsets(item);
    for (Index i = 0; i < run.extent; i += together) {
      body(from.data + (at.in + i * run.in_stride) * size,
           to.data + (at.out + i * run.out_stride) * size, together * size);
    }
  }
}

}  // namespace

std::shared_ptr<std::byte> allocate_host(Index bytes) {
  require_memory(bytes, "an array");
  // Aligned by hand: glibc reuses a freed block for malloc, but often maps fresh pages for
  // memalign, and faulting them in costs as much as a kernel.
  std::size_t room = static_cast<std::size_t>(bytes) + kAlignment;
  void* block = std::malloc(room);
  if (block == nullptr) fail(ErrorKind::out_of_memory, "cannot allocate {} bytes", bytes);
  os::prefer_huge_pages(block, room);
  const std::shared_ptr<void> owner(block, std::free);
  return {owner, static_cast<std::byte*>(std::align(kAlignment, bytes, block, room))};
}

void copy_on_host(const UntypedView& from, const UntypedView& to) {
  for_each_run(from, to, [](const std::byte* source, std::byte* target, Index bytes) {
    std::memcpy(target, source, bytes);
  });
}

void clear_on_host(const UntypedView& view) {
  for_each_run(view, view, [](const std::byte* /*source*/, std::byte* target, Index bytes) {
    std::memset(target, 0, bytes);
  });
}

}  // namespace twiddle
