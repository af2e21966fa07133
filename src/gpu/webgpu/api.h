// The part of wgpu-native's interface that we call, so that building needs none of its headers.
// The layouts are those of version 29, and any other version is refused.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace twiddle::gpu::webgpu {

using Handle = void*;
using Future = std::uint64_t;
using Code = std::uint32_t;  // An enum or a boolean.
using Flags = std::uint64_t;

inline constexpr unsigned kMajorVersion = 29;
inline constexpr Code kSuccess = 1;  // In every status, and "no error" among the error types.
inline constexpr Code kAllowProcessEvents = 2;
inline constexpr Code kDiscreteAdapter = 1, kCpuAdapter = 3;
inline constexpr Code kMetal = 5, kVulkan = 6;
inline constexpr Code kValidationErrors = 1, kOutOfMemoryErrors = 2;
inline constexpr Flags kMapRead = 0x1, kCopySource = 0x4, kCopyTarget = 0x8, kUniform = 0x40,
                       kStorage = 0x80;
inline constexpr Flags kVulkanMetalAndDirect3d = 0b1101;

struct Text {
  const char* data = nullptr;
  std::size_t length = 0;

  std::string_view view() const {
    return data == nullptr ? "" : length == SIZE_MAX ? data : std::string_view(data, length);
  }
};

struct Chain {
  const Chain* next;
  Code type;
};

template <class Callback>
struct CallbackInfo {
  Chain* next = nullptr;
  Code mode = kAllowProcessEvents;
  Callback* callback = nullptr;
  void* first = nullptr;
  void* second = nullptr;
};
using OnDevice = CallbackInfo<void(Code status, Handle device, Text message, void*, void*)>;
using OnMapped = CallbackInfo<void(Code status, Text message, void*, void*)>;
using OnScope = CallbackInfo<void(Code status, Code error_type, Text message, void*, void*)>;
using ErrorCallback = void(const Handle* device, Code reason, Text message, void*, void*);

struct InstanceExtras {
  Chain chain{nullptr, 0x00030004};
  Flags backends = 0;
  std::array<std::uint64_t, 16> defaults{};  // More than the fields that follow; zero suits each.
};

struct InstanceDescriptor {
  const Chain* next = nullptr;
  std::size_t feature_count = 0;
  const Code* features = nullptr;
  const void* limits = nullptr;
};

struct AdapterInfo {
  Chain* next = nullptr;
  Text vendor, architecture, device, description;
  Code backend = 0, adapter_type = 0;
  std::uint32_t vendor_id = 0, device_id = 0, least_subgroup = 0, most_subgroup = 0;
};

struct AdapterLimits {
  Chain* next;
  std::array<std::uint32_t, 14> textures_and_binding_counts;
  std::uint64_t uniform_binding_bytes, storage_binding_bytes;
  std::uint32_t uniform_alignment, storage_alignment, vertex_buffers;
  std::uint64_t buffer_bytes;
  std::array<std::uint32_t, 5> rendering;
  std::uint32_t group_shared_bytes, group_threads, group_size_x, group_size_y, group_size_z;
  std::uint32_t groups_per_dimension, immediate_bytes;
};

struct DeviceDescriptor {
  Chain* next = nullptr;
  Text label{};
  std::size_t feature_count = 0;
  const Code* features = nullptr;
  const AdapterLimits* limits = nullptr;
  Chain* queue_next = nullptr;
  Text queue_label{};
  CallbackInfo<ErrorCallback> on_lost{};
  Chain* on_error_next = nullptr;
  ErrorCallback* on_error = nullptr;
  std::array<void*, 2> on_error_data{};
};

struct BufferDescriptor {
  Chain* next = nullptr;
  Text label{};
  Flags usage = 0;
  std::uint64_t bytes = 0;
  Code mapped = 0;
};

struct WgslSource {
  Chain chain{nullptr, 2};
  Text code;
};

struct ModuleDescriptor {
  const Chain* next = nullptr;
  Text label{};
};

struct PipelineDescriptor {
  Chain* next = nullptr;
  Text label{};
  Handle layout = nullptr;  // Inferred from the module.
  Chain* stage_next = nullptr;
  Handle module = nullptr;
  Text entry_point{};
  std::size_t constant_count = 0;
  const void* constants = nullptr;
};

struct BindGroupEntry {
  Chain* next = nullptr;
  std::uint32_t binding = 0;
  Handle buffer = nullptr;
  std::uint64_t offset = 0, bytes = 0;
  Handle sampler = nullptr, texture = nullptr;
};

struct BindGroupDescriptor {
  Chain* next = nullptr;
  Text label{};
  Handle layout = nullptr;
  std::size_t entry_count = 0;
  const BindGroupEntry* entries = nullptr;
};

// X(name, result, parameters)
#define TWIDDLE_WEBGPU_FUNCTIONS(X)                                                        \
  X(wgpuAdapterGetInfo, Code, (Handle, AdapterInfo*))                                      \
  X(wgpuAdapterGetLimits, Code, (Handle, AdapterLimits*))                                  \
  X(wgpuAdapterInfoFreeMembers, void, (AdapterInfo))                                       \
  X(wgpuAdapterRequestDevice, Future, (Handle, const DeviceDescriptor*, OnDevice))         \
  X(wgpuBindGroupLayoutRelease, void, (Handle))                                            \
  X(wgpuBindGroupRelease, void, (Handle))                                                  \
  X(wgpuBufferGetConstMappedRange, const void*, (Handle, std::size_t, std::size_t))        \
  X(wgpuBufferMapAsync, Future, (Handle, Flags, std::size_t, std::size_t, OnMapped))       \
  X(wgpuBufferRelease, void, (Handle))                                                     \
  X(wgpuBufferUnmap, void, (Handle))                                                       \
  X(wgpuCommandBufferRelease, void, (Handle))                                              \
  X(wgpuCommandEncoderBeginComputePass, Handle, (Handle, const void*))                     \
  X(wgpuCommandEncoderCopyBufferToBuffer, void,                                            \
    (Handle, Handle, std::uint64_t, Handle, std::uint64_t, std::uint64_t))                 \
  X(wgpuCommandEncoderFinish, Handle, (Handle, const void*))                               \
  X(wgpuCommandEncoderRelease, void, (Handle))                                             \
  X(wgpuComputePassEncoderDispatchWorkgroups, void,                                        \
    (Handle, std::uint32_t, std::uint32_t, std::uint32_t))                                 \
  X(wgpuComputePassEncoderEnd, void, (Handle))                                             \
  X(wgpuComputePassEncoderRelease, void, (Handle))                                         \
  X(wgpuComputePassEncoderSetBindGroup, void,                                              \
    (Handle, std::uint32_t, Handle, std::size_t, const std::uint32_t*))                    \
  X(wgpuComputePassEncoderSetPipeline, void, (Handle, Handle))                             \
  X(wgpuComputePipelineGetBindGroupLayout, Handle, (Handle, std::uint32_t))                \
  X(wgpuComputePipelineRelease, void, (Handle))                                            \
  X(wgpuCreateInstance, Handle, (const InstanceDescriptor*))                               \
  X(wgpuDeviceCreateBindGroup, Handle, (Handle, const BindGroupDescriptor*))               \
  X(wgpuDeviceCreateBuffer, Handle, (Handle, const BufferDescriptor*))                     \
  X(wgpuDeviceCreateCommandEncoder, Handle, (Handle, const void*))                         \
  X(wgpuDeviceCreateComputePipeline, Handle, (Handle, const PipelineDescriptor*))          \
  X(wgpuDeviceCreateShaderModule, Handle, (Handle, const ModuleDescriptor*))               \
  X(wgpuDeviceGetQueue, Handle, (Handle))                                                  \
  X(wgpuDevicePoll, Code, (Handle, Code, const std::uint64_t*))                            \
  X(wgpuDevicePopErrorScope, Future, (Handle, OnScope))                                    \
  X(wgpuDevicePushErrorScope, void, (Handle, Code))                                        \
  X(wgpuGetVersion, std::uint32_t, ())                                                     \
  X(wgpuInstanceEnumerateAdapters, std::size_t, (Handle, const void*, Handle*))            \
  X(wgpuQueueSubmit, void, (Handle, std::size_t, const Handle*))                           \
  X(wgpuQueueWriteBuffer, void, (Handle, Handle, std::uint64_t, const void*, std::size_t)) \
  X(wgpuShaderModuleRelease, void, (Handle))

}  // namespace twiddle::gpu::webgpu
