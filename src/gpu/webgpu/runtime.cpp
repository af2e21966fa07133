// A WebGPU adapter, through wgpu-native. It has one queue, so streams mean nothing here.
#include "gpu/runtime.h"

#include <cstring>
#include <map>

#include "core/check.h"
#include "core/integer.h"
#include "core/stopwatch.h"
#include "gpu/printer.h"
#include "gpu/webgpu/heap.h"

namespace twiddle::gpu {
namespace webgpu {
namespace {

/// Copies go through staging memory, this much at a time.
constexpr Index kChunkBytes = Index{16} << 20;
constexpr Index kUniformBytes = 256;

Text text_of(std::string_view view) { return {view.data(), view.size()}; }

class WebGpuProgram final : public Program {
 public:
  WebGpuProgram(Queue& queue, const Heap& heap, const Kernel& kernel, std::string_view source)
      : queue_(queue),
        heap_(heap),
        uniform_(queue.create_buffer(kUniformBytes, kUniform | kCopyTarget)),
        pipeline_(nullptr, queue.api.wgpuComputePipelineRelease),
        layout_(nullptr, queue.api.wgpuBindGroupLayoutRelease) {
    const Api& api = queue.api;
    queue.checked("compile a kernel", [&] {
      const WgslSource wgsl{.code = text_of(source)};
      const ModuleDescriptor of_module{.next = &wgsl.chain};
      const Owned module(api.wgpuDeviceCreateShaderModule(queue.device, &of_module),
                         api.wgpuShaderModuleRelease);
      const PipelineDescriptor of_pipeline{.module = module.get(), .entry_point = text_of("main")};
      pipeline_.reset(api.wgpuDeviceCreateComputePipeline(queue.device, &of_pipeline));
    });
    layout_.reset(api.wgpuComputePipelineGetBindGroupLayout(pipeline_.get(), 0));
    for (const ArrayInfo& array : kernel.arrays) {
      if (array.space != Space::shared) is_bound_.push_back(array.is_used);
    }
  }

  void launch(Index groups, std::initializer_list<Binding> arrays,
              std::initializer_list<Index> scalars, Stream /*stream*/) const override {
    std::vector<std::int32_t> uniform = {static_cast<std::int32_t>(groups)};
    std::vector<BindGroupEntry> entries = {{.buffer = uniform_.get(), .bytes = kUniformBytes}};
    for (const Binding& array : arrays) {
      // A binding starts on a coarse boundary, so the kernel is told where its element 0 is.
      const auto [buffer, offset] =
          heap_.locate(array.origin + array.begin, array.end - array.begin);
      const Index slack = offset % queue_.limits.storage_alignment;
      const auto binding = static_cast<std::uint32_t>(uniform.size());
      uniform.push_back(static_cast<std::int32_t>((slack - array.begin) / 4));
      if (!is_bound_.at(binding - 1)) continue;
      entries.push_back({.binding = binding,
                         .buffer = buffer,
                         .offset = static_cast<std::uint64_t>(offset - slack),
                         .bytes = static_cast<std::uint64_t>(slack + array.end - array.begin)});
    }
    for (const Index scalar : scalars) uniform.push_back(static_cast<std::int32_t>(scalar));

    const auto lock = queue_.lock();
    queue_.write(uniform_.get(), 0, uniform.data(), 4 * std::ssize(uniform));
    queue_.submit([&](Handle encoder) { dispatch(encoder, entries, groups); });
  }

 private:
  void dispatch(Handle encoder, const std::vector<BindGroupEntry>& entries, Index groups) const {
    const Api& api = queue_.api;
    const BindGroupDescriptor descriptor{
        .layout = layout_.get(), .entry_count = entries.size(), .entries = entries.data()};
    const Owned bindings(api.wgpuDeviceCreateBindGroup(queue_.device, &descriptor),
                         api.wgpuBindGroupRelease);
    const Owned pass(api.wgpuCommandEncoderBeginComputePass(encoder, nullptr),
                     api.wgpuComputePassEncoderRelease);
    api.wgpuComputePassEncoderSetPipeline(pass.get(), pipeline_.get());
    api.wgpuComputePassEncoderSetBindGroup(pass.get(), 0, bindings.get(), 0, nullptr);
    const Index rows = ceil_div(groups, queue_.limits.groups_per_dimension);
    api.wgpuComputePassEncoderDispatchWorkgroups(pass.get(), ceil_div(groups, rows), rows, 1);
    api.wgpuComputePassEncoderEnd(pass.get());
  }

  Queue& queue_;
  const Heap& heap_;
  Owned uniform_;
  Owned pipeline_;
  Owned layout_;
  std::vector<bool> is_bound_;  // An inferred layout has no place for an array that goes unused.
};

/// Work runs in order, and memory outlives the work that uses it, so there is nothing to wait for.
class WebGpuEvent final : public Event {
 public:
  bool has_passed() const override { return true; }
  void precede(Stream /*stream*/) const override {}
};

class WebGpuRuntime final : public Runtime {
 public:
  explicit WebGpuRuntime(Handle adapter) : queue_(adapter), heap_(queue_) {}

  Limits limits() const override {
    const AdapterLimits& most = queue_.limits;
    const auto binding =
        std::min<std::uint64_t>(most.storage_binding_bytes, std::uint64_t{1} << 31);
    return {.shared_bytes = most.group_shared_bytes,
            .group_threads = static_cast<int>(std::min(most.group_threads, most.group_size_x)),
            .binding_bytes = static_cast<Index>(binding - most.storage_alignment)};
  }

  const Program& compile(const Kernel& kernel) override {
    const std::string source = print_wgsl(kernel);
    const auto lock = queue_.lock();
    return programs_.try_emplace(source, queue_, heap_, kernel, source).first->second;
  }

  std::shared_ptr<std::byte> allocate(Index bytes) override { return heap_.allocate(bytes); }
  std::shared_ptr<std::byte> allocate_temporary(Index bytes, Stream /*stream*/) override {
    return allocate(bytes);
  }

  void upload(std::byte* to, std::span<const std::byte> from, Stream /*stream*/) override {
    const Heap::Location target = locate_words(to, std::ssize(from));
    const auto lock = queue_.lock();
    for (Index done = 0; done < std::ssize(from); done += kChunkBytes) {
      if (done > 0) queue_.wait();  // Frees the staging memory of the chunk before.
      queue_.write(target.buffer, target.offset + done, &from[done],
                   std::min(kChunkBytes, std::ssize(from) - done));
      queue_.submit([](Handle /*encoder*/) {});
    }
  }

  void download(std::span<std::byte> to, const std::byte* from, Stream /*stream*/) override {
    const Heap::Location source = locate_words(from, std::ssize(to));
    const Api& api = queue_.api;
    const auto lock = queue_.lock();
    const Owned staging =
        queue_.create_buffer(std::min(kChunkBytes, std::ssize(to)), kMapRead | kCopyTarget);
    for (Index done = 0; done < std::ssize(to); done += kChunkBytes) {
      const Index bytes = std::min(kChunkBytes, std::ssize(to) - done);
      queue_.submit([&](Handle encoder) {
        api.wgpuCommandEncoderCopyBufferToBuffer(encoder, source.buffer, source.offset + done,
                                                 staging.get(), 0, bytes);
      });
      Code status = 0;
      const auto receive = [](Code result, Text /*message*/, void* into, void*) {
        *static_cast<Code*>(into) = result;
      };
      api.wgpuBufferMapAsync(staging.get(), kMapRead, 0, bytes,
                             {.callback = receive, .first = &status});
      while (status == 0) queue_.wait();
      if (status != kSuccess) fail(ErrorKind::device_failure, "WebGPU cannot copy from the device");
      std::memcpy(&to[done], api.wgpuBufferGetConstMappedRange(staging.get(), 0, bytes), bytes);
      api.wgpuBufferUnmap(staging.get());
    }
  }

  void synchronize(Stream /*stream*/) override {
    const auto lock = queue_.lock();
    queue_.wait();
  }

  std::unique_ptr<Event> record_event(Stream /*stream*/) override {
    return std::make_unique<WebGpuEvent>();
  }

  /// By the host's clock, since timestamps are an optional feature.
  double time_ms(FunctionRef<void()> work) override {
    synchronize({});
    const Stopwatch stopwatch;
    work();
    synchronize({});
    return stopwatch.ms();
  }

 private:
  Heap::Location locate_words(const std::byte* first, Index bytes) const {
    const Heap::Location location = heap_.locate(first, bytes);
    require(location.offset % 4 == 0 && bytes % 4 == 0,
            "WebGPU copies whole 4-byte words; got {} bytes at offset {}", bytes, location.offset);
    return location;
  }

  Queue queue_;
  Heap heap_;
  std::map<std::string, WebGpuProgram> programs_;  // By source; guarded by the queue's lock.
};

}  // namespace
}  // namespace webgpu

std::vector<GpuInfo> list_webgpu_devices() {
  std::vector<GpuInfo> devices;
  std::ranges::transform(webgpu::Instance::get().adapters, std::back_inserter(devices),
                         &webgpu::Adapter::info);
  return devices;
}

std::unique_ptr<Runtime> open_webgpu(int index) {
  return std::make_unique<webgpu::WebGpuRuntime>(webgpu::Instance::get().adapters.at(index).handle);
}

}  // namespace twiddle::gpu
