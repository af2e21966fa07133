#include "gpu/webgpu/queue.h"

#include "core/check.h"
#include "core/forks.h"

namespace twiddle::gpu::webgpu {

// wgpu-native answers requests for devices and error scopes before it returns.

Queue::Queue(Handle adapter) {
  api.wgpuAdapterGetLimits(adapter, &limits);
  const DeviceDescriptor descriptor{
      .limits = &limits,
      .on_lost = {.callback = [](const Handle*, Code, Text, void* lost,
                                 void*) { *static_cast<std::atomic<bool>*>(lost) = true; },
                  .first = &lost_},
      // Without a handler an error outside `checked` would abort the process.
      .on_error = [](const Handle*, Code, Text, void*, void*) {}};
  std::string refusal;
  const auto receive = [](Code status, Handle opened, Text message, void* to, void* reason) {
    if (status == kSuccess) *static_cast<Handle*>(to) = opened;
    *static_cast<std::string*>(reason) = message.view();
  };
  api.wgpuAdapterRequestDevice(
      adapter, &descriptor,
      {.callback = receive, .first = static_cast<void*>(&device), .second = &refusal});
  if (device == nullptr) fail(ErrorKind::unavailable, "WebGPU cannot open it: {}", quote(refusal));
  queue_ = api.wgpuDeviceGetQueue(device);
}

std::unique_lock<std::mutex> Queue::lock() {
  require_not_forked();
  if (lost_) fail(ErrorKind::device_failure, "the WebGPU device was lost");
  return std::unique_lock(mutex_);
}

void Queue::checked(std::string_view action, FunctionRef<void()> calls) const {
  for (const Code errors : {kValidationErrors, kOutOfMemoryErrors})
    api.wgpuDevicePushErrorScope(device, errors);
  calls();
  const auto pop = [&] {
    std::string error;
    const auto receive = [](Code /*status*/, Code type, Text message, void* to, void*) {
      if (type != kSuccess) *static_cast<std::string*>(to) = quote(message.view());
    };
    api.wgpuDevicePopErrorScope(device, {.callback = receive, .first = &error});
    return error;
  };
  const std::string out_of_memory = pop();
  const std::string invalid = pop();
  if (!out_of_memory.empty())
    fail(ErrorKind::out_of_memory, "WebGPU cannot {}: out of memory", action);
  if (!invalid.empty()) fail(ErrorKind::device_failure, "WebGPU cannot {}: {}", action, invalid);
}

Owned Queue::create_buffer(Index bytes, Flags usage) const {
  const BufferDescriptor descriptor{.usage = usage, .bytes = static_cast<std::uint64_t>(bytes)};
  Owned buffer(nullptr, api.wgpuBufferRelease);
  checked(fmt::format("allocate {} bytes", bytes),
          [&] { buffer.reset(api.wgpuDeviceCreateBuffer(device, &descriptor)); });
  return buffer;
}

void Queue::write(Handle buffer, Index offset, const void* from, Index bytes) const {
  checked("copy to the device",
          [&] { api.wgpuQueueWriteBuffer(queue_, buffer, offset, from, bytes); });
}

void Queue::submit(FunctionRef<void(Handle)> encode) const {
  // Submitting invalid commands would abort, so they are checked first.
  Owned commands(nullptr, api.wgpuCommandBufferRelease);
  checked("run a command", [&] {
    const Owned encoder(api.wgpuDeviceCreateCommandEncoder(device, nullptr),
                        api.wgpuCommandEncoderRelease);
    encode(encoder.get());
    commands.reset(api.wgpuCommandEncoderFinish(encoder.get(), nullptr));
  });
  const Handle list = commands.get();
  api.wgpuQueueSubmit(queue_, 1, &list);
}

void Queue::wait() const { api.wgpuDevicePoll(device, /*wait=*/1, nullptr); }

}  // namespace twiddle::gpu::webgpu
