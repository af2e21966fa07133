// A CUDA device's memory.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/function_ref.h"
#include "gpu/cuda/context.h"
#include "twiddle/device.h"
#include "twiddle/shape.h"

namespace twiddle::gpu::cuda {

/// The memory of `Runtime`. It must outlive what it allocates.
class Allocator {
 public:
  Allocator(const Context& context, int device);

  std::shared_ptr<std::byte> allocate(Index bytes);
  std::shared_ptr<std::byte> allocate_temporary(Index bytes, Stream stream);
  void release();

 private:
  void reserve(Index bytes, FunctionRef<Status()> attempt);
  void discard(Address address, Index bytes);
  void free_discarded();

  Context context_;
  Handle pool_ = nullptr;  ///< Some devices have none, such as a share of a virtual GPU.
  std::mutex mutex_;
  std::vector<Address> discarded_;
  Index discarded_bytes_ = 0;
};

}  // namespace twiddle::gpu::cuda
