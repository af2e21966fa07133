// The driver's entry points.
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "compiler.h"
#include "memory.h"
#include "streams.h"

namespace fake_cuda {
namespace {

namespace cuda = twiddle::gpu::cuda;

struct Model {
  int architecture;
  int shared_bytes;
  int multiprocessors;
  int cache_bytes;
  bool has_pools;
};

/// The first has an H100's limits, and the second those of a share of a consumer card.
constexpr std::array<Model, 2> kModels = {
    {{90, 227 << 10, 132, 50 << 20, true}, {86, 99 << 10, 28, 3 << 20, false}}};
constexpr long kMostStaticSharedBytes = 48 << 10;
constexpr Status kNotSupported = 801;
constexpr unsigned kMostBlocks = 0x7FFFFFFF;

std::array<int, kModels.size()> primary_contexts;
thread_local std::vector<Handle> context_stack;

void expect(bool condition, const char* reason, Status status = kInvalidValue) {
  if (!condition) throw Fault(status, reason);
}

template <class Body>
Status without_context(const Body& body) try {
  const std::scoped_lock lock(driver_mutex);
  body();
  return cuda::kSuccess;
} catch (const Fault& fault) {
  if (*fault.what() != '\0') fmt::print(stderr, "CUDA double: {}\n", fault.what());
  return fault.status;
}

template <class Body>
Status in_context(const Body& body) {
  return without_context([&] {
    expect(!context_stack.empty(), "no context is current", kInvalidContext);
    body();
  });
}

const Model& current_model() {
  return kModels.at(static_cast<const int*>(context_stack.back()) - primary_contexts.data());
}

streams::Mark& mark_of(Handle event) { return *static_cast<streams::Mark*>(event); }

}  // namespace

FakeCudaCounters* fake_cuda_counters() { return &counters; }
std::vector<FakeCudaLaunch>* fake_cuda_launches() { return &traced_launches; }

Status cuInit(unsigned flags) {
  return without_context([&] { expect(flags == 0, "cuInit takes 0"); });
}
Status cuDriverGetVersion(int* version) {
  return without_context([&] { *version = 13000; });
}
Status cuDeviceGetCount(int* count) {
  return without_context([&] { *count = kModels.size(); });
}

Status cuGetErrorString(Status status, const char** text) {
  *text = status == cuda::kOutOfMemory ? "out of memory" : "the fake driver found a fault";
  return cuda::kSuccess;
}

Status cuDeviceGet(int* device, int index) {
  return without_context([&] {
    expect(index >= 0 && index < std::ssize(kModels), "no such device");
    *device = index;
  });
}

Status cuDeviceGetName(char* name, int room, int /*device*/) {
  return without_context([&] { std::strncpy(name, "Fake CUDA driver", room); });
}

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
  return without_context([&] {
    const Model& model = kModels.at(device);
    switch (attribute) {
      case cuda::kComputeCapabilityMajor: *value = model.architecture / 10; break;
      case cuda::kComputeCapabilityMinor: *value = model.architecture % 10; break;
      case cuda::kMostSharedBytes: *value = model.shared_bytes; break;
      case cuda::kMultiprocessorCount: *value = model.multiprocessors; break;
      case cuda::kL2CacheSize: *value = model.cache_bytes; break;
      case cuda::kHasMemoryPools: *value = model.has_pools ? 1 : 0; break;
      default: expect(false, "an unknown attribute");
    }
  });
}

/// The fake NVML knows these as its boards 5 and 6.
Status cuDeviceGetUuid_v2(void* uuid, int device) {
  return without_context([&] { std::memset(uuid, 0x55 + 0x11 * device, 16); });
}
Status cuDeviceGetPCIBusId(char* id, int room, int device) {
  return without_context([&] { std::snprintf(id, room, "0000:%02X:00.0", 5 + device); });
}

Status cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return without_context([&] {
    *flags = 0;
    *is_active = primary_contexts.at(device);
  });
}

Status cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return without_context([&] { *context = &(primary_contexts.at(device) = 1); });
}

Status cuCtxPushCurrent_v2(Handle context) {
  return without_context([&] {
    expect(context != nullptr, "pushing no context", kInvalidContext);
    context_stack.push_back(context);
    ++counters.context_depth;
  });
}

Status cuCtxPopCurrent_v2(Handle* context) {
  return in_context([&] {
    *context = context_stack.back();
    context_stack.pop_back();
    --counters.context_depth;
  });
}

Status cuCtxSynchronize() {
  return in_context([] {
    ++counters.host_waits;
    streams::run_all();
  });
}

Status cuStreamSynchronize(Handle stream) {
  return in_context([&] {
    ++counters.host_waits;
    streams::run_until(streams::end_of(stream));
  });
}

Status cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  return in_context(
      [&] { streams::enqueue(stream, [mark = mark_of(event)] { streams::run_until(mark); }); });
}

Status cuEventCreate(Handle* event, unsigned /*flags*/) {
  return in_context([&] { *event = new streams::Mark; });
}
Status cuEventDestroy_v2(Handle event) {
  return in_context([&] { delete &mark_of(event); });
}
Status cuEventRecord(Handle event, Handle stream) {
  return in_context([&] { mark_of(event) = streams::end_of(stream); });
}

Status cuEventQuery(Handle event) {
  return in_context([&] { expect(streams::has_passed(mark_of(event)), "", cuda::kNotReady); });
}

/// Each task counts as a second: the fake driver measures nothing.
Status cuEventElapsedTime(float* ms, Handle start, Handle stop) {
  return in_context([&] {
    expect(streams::has_passed(mark_of(stop)), "timing an event that has not passed",
           cuda::kNotReady);
    *ms = 1000.0F * static_cast<float>(mark_of(stop).tasks - mark_of(start).tasks);
  });
}

Status cuMemAlloc_v2(Address* address, std::size_t bytes) {
  return in_context([&] { *address = memory::allocate(bytes); });
}
Status cuMemPoolCreate(Handle* pool, const void* /*properties*/) {
  return in_context([&] {
    expect(current_model().has_pools, "this device has no pools", kNotSupported);
    *pool = &counters;  // Any address will do.
  });
}
Status cuMemPoolTrimTo(Handle pool, std::size_t /*kept*/) {
  return in_context([&] { expect(pool == &counters, "bad pool"); });
}
Status cuMemPoolSetAttribute(Handle pool, int attribute, void* /*value*/) {
  return in_context(
      [&] { expect(pool == &counters && attribute == cuda::kPoolReleaseThreshold, "bad pool"); });
}
Status cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, Handle pool,
                               Handle /*stream*/) {
  return in_context([&] {
    expect(pool == &counters, "bad pool");
    *address = memory::allocate(bytes);
  });
}
Status cuMemFree_v2(Address address) {
  return in_context([&] { memory::release(address); });
}

Status cuMemFreeAsync(Address address, Handle stream) {
  return in_context([&] { streams::enqueue(stream, [address] { memory::release(address); }); });
}

Status cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t bytes, Handle stream) {
  return in_context([&] {
    streams::enqueue(stream, [=] { std::memcpy(memory::on_host(to, bytes), from, bytes); });
  });
}

Status cuMemcpyDtoHAsync_v2(void* to, Address from, std::size_t bytes, Handle stream) {
  return in_context([&] {
    streams::enqueue(stream, [=] { std::memcpy(to, memory::on_host(from, bytes), bytes); });
  });
}

Status cuModuleLoadData(Handle* module, const void* image) {
  return in_context([&] { *module = load_module(image); });
}

Status cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return in_context([&] {
    expect(std::strcmp(static_cast<KernelHooks*>(module)->name, name) == 0,
           "no kernel has that name");
    *function = module;
  });
}

Status cuFuncSetAttribute(Handle function, int attribute, int value) {
  return in_context([&] {
    expect(attribute == cuda::kFunctionDynamicSharedBytes, "an unknown attribute");
    expect(value <= current_model().shared_bytes, "too much shared memory");
    static_cast<KernelHooks*>(function)->most_dynamic_bytes = value;
  });
}

Status cuLaunchKernel(Handle function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads, unsigned threads_y, unsigned threads_z,
                      unsigned dynamic_shared, Handle stream, void** stored, void** extra) {
  return in_context([&] {
    KernelHooks& kernel = *static_cast<KernelHooks*>(function);
    expect(blocks_y * blocks_z * threads_y * threads_z == 1 &&
               (dynamic_shared == 0 || kernel.shared_end == kernel.shared_begin) &&
               extra == nullptr,
           "a kind of launch that the fake driver lacks");
    expect(blocks >= 1 && blocks <= kMostBlocks, "the grid's size is out of range");
    expect(threads >= 1 && std::cmp_less_equal(threads, std::min(kernel.most_threads, 1024)),
           "the block's size is out of range");
    expect(kernel.shared_end - kernel.shared_begin <= kMostStaticSharedBytes &&
               std::cmp_less_equal(dynamic_shared, kernel.most_dynamic_bytes),
           "too much shared memory");
    std::vector<Address> parameters(std::strlen(kernel.parameters));
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      expect(stored[i] != nullptr, "a parameter is missing");
      std::memcpy(&parameters[i], stored[i],
                  kernel.parameters[i] == '4' ? sizeof(int) : sizeof(Address));
    }
    ++counters.launches;
    counters.blocks += blocks;
    counters.last_launch_stream = reinterpret_cast<std::intptr_t>(stream);
    streams::enqueue(
        stream, [=, &kernel] { run_grid(kernel, blocks, threads, dynamic_shared, parameters); });
  });
}

}  // namespace fake_cuda
