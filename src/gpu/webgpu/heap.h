#pragma once

#include <cstddef>
#include <map>

#include "gpu/webgpu/queue.h"

namespace twiddle::gpu::webgpu {

/// Gives WebGPU's buffers addresses, so that views of them are pointers like any other's. Each
/// gets a range of the host's address space that is reserved and never readable.
class Heap {
 public:
  struct Location {
    Handle buffer;
    Index offset;
  };

  explicit Heap(Queue& queue) : queue_(queue) {}

  std::shared_ptr<std::byte> allocate(Index bytes);

  /// Throws unless the bytes lie within one buffer. They stay there while their owner lives.
  Location locate(const std::byte* first, Index bytes) const;

 private:
  struct Block {
    Owned buffer;
    Index bytes;
  };

  Queue& queue_;
  mutable std::mutex mutex_;
  std::map<const std::byte*, Block, std::greater<>> blocks_;
};

}  // namespace twiddle::gpu::webgpu
