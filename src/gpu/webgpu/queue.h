#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>

#include "core/function_ref.h"
#include "gpu/webgpu/instance.h"
#include "twiddle/shape.h"

namespace twiddle::gpu::webgpu {

/// A WebGPU object, with its release function.
using Owned = std::unique_ptr<void, void (*)(Handle)>;

/// A WebGPU device and its one queue, with errors as exceptions. Hold `lock()` to use it.
class Queue {
 public:
  explicit Queue(Handle adapter);

  std::unique_lock<std::mutex> lock();

  /// Runs `calls`, and throws for any error that they raise. `action` completes "WebGPU cannot
  /// ...".
  void checked(std::string_view action, FunctionRef<void()> calls) const;

  Owned create_buffer(Index bytes, Flags usage) const;
  void write(Handle buffer, Index offset, const void* from, Index bytes) const;
  /// Submits what `encode(encoder)` records, after the writes so far.
  void submit(FunctionRef<void(Handle)> encode) const;
  /// Waits for all that was submitted, and runs the callbacks that are due.
  void wait() const;

  const Api& api = Instance::get().api;
  AdapterLimits limits{};
  Handle device = nullptr;

 private:
  Handle queue_ = nullptr;
  std::mutex mutex_;
  std::atomic<bool> lost_{false};
};

}  // namespace twiddle::gpu::webgpu
