// Memory on any device, and copies between devices.
#include "core/memory.h"

#include "core/check.h"
#include "core/layout.h"
#include "gpu/copy.h"
#include "gpu/runtime.h"

namespace twiddle {
namespace {

/// A host copy of everything from the lowest element of a GPU view to the highest.
struct Mirror {
  Mirror(const UntypedView& original, Stream stream)
      : range(offset_range(original.layout)),
        memory(range.end - range.begin, original.element_bytes, Device::cpu()),
        lowest(original.data + range.begin * original.element_bytes),
        view(memory.data() - range.begin * original.element_bytes, original.layout,
             original.element_bytes, Device::cpu()) {
    gpu::runtime_for(original.device).download(bytes(), lowest, stream);
  }

  std::span<std::byte> bytes() const { return {memory.data(), memory.data() + memory.bytes()}; }

  Range range;
  Buffer memory;
  std::byte* lowest;
  UntypedView view;
};

}  // namespace

Buffer::Buffer(Index count, Index element_bytes, Device device)
    : bytes_(checked_product(count, element_bytes)), device_(device) {
  require(bytes_ >= 0, "a buffer's size is {} bytes; expected 0 or more", bytes_);
  memory_ = device.is_cpu() ? allocate_host(bytes_) : gpu::runtime_for(device).allocate(bytes_);
}

void copy_untyped(const UntypedView& from, const UntypedView& to, Stream stream) {
  require_output_layout("the destination", to.layout, from.layout.shape());
  require(!may_overlap(from, to), "the destination overlaps the source; expected its own memory");
  const Index count = from.layout.size();
  const auto bytes = static_cast<std::size_t>(checked_product(count, from.element_bytes));
  if (count == 0) return;

  if (!from.device.is_cpu()) {
    if (from.device == to.device && gpu::can_copy_on_device(from, to))
      return gpu::copy_on_device(from, to, stream);
    if (to.device.is_cpu() && from.layout.is_dense() && to.layout.is_dense()) {
      gpu::runtime_for(from.device).download({to.data, bytes}, from.data, stream);
    } else {
      copy_untyped(Mirror(from, stream).view, to, to.device == from.device ? stream : Stream());
    }
  } else if (to.device.is_cpu()) {
    copy_on_host(from, to);
  } else if (!to.layout.is_dense()) {
    const Mirror mirror(to, stream);
    copy_on_host(from, mirror.view);
    gpu::runtime_for(to.device).upload(mirror.lowest, mirror.bytes(), stream);
  } else if (!from.layout.is_dense()) {
    const Buffer packed(count, from.element_bytes, Device::cpu());
    copy_on_host(from, dense_like(from, packed.data(), packed.device()));
    copy_untyped(dense_like(from, packed.data(), packed.device()), to, stream);
  } else {
    gpu::runtime_for(to.device).upload(to.data, {from.data, bytes}, stream);
  }
}

}  // namespace twiddle
