// A WebGPU adapter, through wgpu-native. It has one queue, so streams mean nothing here.
#include "gpu/runtime.h"

#include <bit>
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
      : Program(kernel),
        queue_(queue),
        heap_(heap),
        uniform_(queue.create_buffer(kUniformBytes, kUniform | kCopyTarget)),
        nothing_(queue.create_buffer(4, kStorage)),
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
  }

 private:
  void enqueue(Index groups, std::span<const Binding> arrays, std::span<const Scalar> scalars,
               Stream /*stream*/) const override {
    std::vector<std::int32_t> uniform = {static_cast<std::int32_t>(groups)};
    std::vector<BindGroupEntry> entries = {{.buffer = uniform_.get(), .bytes = kUniformBytes}};
    for (const Binding& array : arrays) {
      const ArrayInfo& info = arrays_.at(uniform.size() - 1);
      const Index bytes = array.end - array.begin;
      const auto [buffer, offset] = bytes > 0 ? heap_.locate(array.origin + array.begin, bytes)
                                              : Heap::Location{nothing_.get(), 0};
      // A binding starts on a coarse boundary, so the kernel is told where its element 0 is.
      const Index slack = offset % queue_.limits.storage_alignment;
      if (info.is_used) {  // An inferred layout has no place for one that is not.
        entries.push_back(
            {.binding = static_cast<std::uint32_t>(uniform.size()),
             .buffer = buffer,
             .offset = static_cast<std::uint64_t>(offset - slack),
             .bytes = static_cast<std::uint64_t>(round_up(std::max<Index>(slack + bytes, 1), 4))});
      }
      uniform.push_back(
          static_cast<std::int32_t>((slack - array.begin) / (info.element == Type::u16 ? 2 : 4)));
    }
    for (std::size_t i = 0; const Scalar& scalar : scalars) {
      uniform.push_back(scalars_.at(i++).type == Type::real
                            ? std::bit_cast<std::int32_t>(static_cast<float>(scalar.real))
                            : static_cast<std::int32_t>(scalar.integer));
    }

    const auto lock = queue_.lock();
    queue_.write(uniform_.get(), 0, uniform.data(), 4 * std::ssize(uniform));
    queue_.submit([&](Handle encoder) { dispatch(encoder, entries, groups); });
  }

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
  Owned nothing_;  // Stands in for an empty array.
  Owned pipeline_;
  Owned layout_;
};

/// Work runs in order, and memory outlives the work that uses it, so there is nothing to wait for.
class WebGpuEvent final : public Event {
 public:
  bool has_passed() const override { return true; }
  void precede(Stream /*stream*/) const override {}
};

class WebGpuRuntime final : public Runtime {
 public:
  explicit WebGpuRuntime(const Adapter& adapter)
      : queue_(adapter.handle), heap_(queue_), is_software_(adapter.info.is_software) {}

  Limits limits() const override {
    const AdapterLimits& most = queue_.limits;
    const auto binding =
        std::min<std::uint64_t>(most.storage_binding_bytes, std::uint64_t{1} << 31);
    Limits limits{
        .shared_bytes = most.group_shared_bytes,
        .group_threads = static_cast<int>(std::min(most.group_threads, most.group_size_x)),
        .binding_bytes = static_cast<Index>(binding - most.storage_alignment)};
    if (is_software_) limits.loop_rounds = 65'535;
    return limits;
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
  /// A buffer is kept only for the work that uses it.
  void release_memory() override { synchronize({}); }

  void upload(std::byte* to, std::span<const std::byte> from, Stream stream) override {
    const Heap::Location target = heap_.locate(to, std::ssize(from));
    // WebGPU copies whole words, so a ragged end goes with the bytes that are beside it now.
    if (const Index skipped = target.offset % 4; skipped != 0 || from.size() % 4 != 0) {
      const Index head =
          std::min<Index>(skipped != 0 ? 4 - skipped : from.size() / 4 * 4, from.size());
      if (head > 0 && head < std::ssize(from)) {
        upload(to, from.first(head), stream);
        return upload(to + head, from.subspan(head), stream);
      }
      std::array<std::byte, 4> word;
      download(word, to - skipped, stream);
      std::ranges::copy(from, word.begin() + skipped);
      return upload(to - skipped, word, stream);
    }
    const auto lock = queue_.lock();
    for (Index done = 0; done < std::ssize(from); done += kChunkBytes) {
      if (done > 0) queue_.wait();  // Frees the staging memory of the chunk before.
      queue_.write(target.buffer, target.offset + done, &from[done],
                   std::min(kChunkBytes, std::ssize(from) - done));
      queue_.submit([](Handle /*encoder*/) {});
    }
  }

  void download(std::span<std::byte> to, const std::byte* from, Stream /*stream*/) override {
    const Heap::Location source = heap_.locate(from, std::ssize(to));
    const Index skipped = source.offset % 4;
    const Api& api = queue_.api;
    const auto lock = queue_.lock();
    const Owned staging =
        queue_.create_buffer(round_up(skipped + std::min<Index>(kChunkBytes, std::ssize(to)), 4),
                             kMapRead | kCopyTarget);
    for (Index done = 0; done < std::ssize(to); done += kChunkBytes) {
      const Index wanted = std::min(kChunkBytes, std::ssize(to) - done);
      const Index bytes = round_up(skipped + wanted, 4);
      queue_.submit([&](Handle encoder) {
        api.wgpuCommandEncoderCopyBufferToBuffer(
            encoder, source.buffer, source.offset - skipped + done, staging.get(), 0, bytes);
      });
      Code status = 0;
      const auto receive = [](Code result, Text /*message*/, void* into, void*) {
        *static_cast<Code*>(into) = result;
      };
      api.wgpuBufferMapAsync(staging.get(), kMapRead, 0, bytes,
                             {.callback = receive, .first = &status});
      while (status == 0) queue_.wait();
      if (status != kSuccess) fail(ErrorKind::device_failure, "WebGPU cannot copy from the device");
      const void* const mapped = api.wgpuBufferGetConstMappedRange(staging.get(), 0, bytes);
      std::memcpy(&to[done], static_cast<const std::byte*>(mapped) + skipped, wanted);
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
  Queue queue_;
  Heap heap_;
  bool is_software_;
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
  return std::make_unique<webgpu::WebGpuRuntime>(webgpu::Instance::get().adapters.at(index));
}

}  // namespace twiddle::gpu
