// A CUDA device, through the driver and on its primary context, which torch, CuPy and JAX share.
#include "gpu/runtime.h"

#include <map>
#include <mutex>

#include "core/check.h"
#include "gpu/cuda/allocator.h"
#include "gpu/cuda/architecture.h"
#include "gpu/cuda/compiler.h"
#include "gpu/cuda/program.h"
#include "gpu/printer.h"

namespace twiddle::gpu {
namespace cuda {
namespace {

Compiler compiler_for(const Driver& driver, int device) {
  return Compiler(driver.architecture(device), driver.major_version());
}

Limits limits_of(const Driver& driver, int device) {
  Limits limits = usual_limits(driver.architecture(device));
  limits.shared_bytes = driver.attribute(device, kMostSharedBytes);
  limits.multiprocessors = driver.attribute(device, kMultiprocessorCount);
  limits.cache_bytes = driver.attribute(device, kL2CacheSize);
  return limits;
}

Context primary_context(const Driver& driver, int device) {
  Context context{&driver};
  driver.check(driver.cuDevicePrimaryCtxRetain(&context.handle, device), "open the device");
  return context;
}

class CudaEvent final : public Event {
 public:
  CudaEvent(const Context& context, unsigned flags) : context_(context) {
    context.call("create an event", context.driver->cuEventCreate, &event_, flags);
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { context_.attempt(context_.driver->cuEventDestroy_v2, event_); }

  void record(Stream stream) const {
    context_.call("record an event", context_.driver->cuEventRecord, event_, stream.handle);
  }
  bool has_passed() const override {
    return context_.attempt(context_.driver->cuEventQuery, event_) != kNotReady;
  }
  void precede(Stream stream) const override {
    context_.call("order two streams", context_.driver->cuStreamWaitEvent, stream.handle, event_,
                  0);
  }
  double ms_since(const CudaEvent& start) const {
    float ms = 0;
    context_.call("read its clock", context_.driver->cuEventElapsedTime, &ms, start.event_, event_);
    return ms;
  }

 private:
  Context context_;
  Handle event_ = nullptr;
};

class CudaRuntime final : public Runtime {
 public:
  CudaRuntime(const Driver& driver, int device)
      : driver_(driver),
        compiler_(compiler_for(driver, device)),
        limits_(limits_of(driver, device)),
        context_(primary_context(driver, device)),
        allocator_(context_, device) {}

  Limits limits() const override { return limits_; }

  const Program& compile(const Kernel& kernel) override {
    const std::string source = print_cuda(kernel);
    const std::scoped_lock lock(programs_mutex_);
    if (const auto found = programs_.find(source); found != programs_.end()) return found->second;
    return programs_.try_emplace(source, context_, kernel, compiler_.compile(kernel, source))
        .first->second;
  }

  std::shared_ptr<std::byte> allocate(Index bytes) override { return allocator_.allocate(bytes); }
  std::shared_ptr<std::byte> allocate_temporary(Index bytes, Stream stream) override {
    return allocator_.allocate_temporary(bytes, stream);
  }
  void release_memory() override { allocator_.release(); }

  void upload(std::byte* to, std::span<const std::byte> from, Stream stream) override {
    context_.call("copy to the device", driver_.cuMemcpyHtoDAsync_v2, address_of(to), from.data(),
                  from.size(), stream.handle);
    synchronize(stream);
  }

  void download(std::span<std::byte> to, const std::byte* from, Stream stream) override {
    context_.call("copy from the device", driver_.cuMemcpyDtoHAsync_v2, to.data(), address_of(from),
                  to.size(), stream.handle);
    synchronize(stream);
  }

  void synchronize(Stream stream) override {
    context_.call("finish its work", driver_.cuStreamSynchronize, stream.handle);
  }

  std::unique_ptr<Event> record_event(Stream stream) override {
    auto event = std::make_unique<CudaEvent>(context_, kEventWithoutTiming);
    event->record(stream);
    return event;
  }

  double time_ms(FunctionRef<void()> work) override {
    const CudaEvent start(context_, 0);
    const CudaEvent stop(context_, 0);
    start.record({});
    work();
    stop.record({});
    synchronize({});
    return stop.ms_since(start);
  }

 private:
  const Driver& driver_;
  Compiler compiler_;
  Limits limits_;
  Context context_;
  Allocator allocator_;
  std::mutex programs_mutex_;
  std::map<std::string, CudaProgram> programs_;  // By source.
};

}  // namespace
}  // namespace cuda

/// A device that no NVRTC here can compile for is left out.
std::vector<GpuInfo> list_cuda_devices() {
  const cuda::Driver& driver = cuda::Driver::get();
  std::string obstacle = "the NVIDIA driver finds no GPU";
  std::vector<GpuInfo> devices;
  for (int index = 0; index < driver.device_count(); ++index) try {
      const int device = driver.device_at(index);
      std::array<char, 256> name{};
      driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, device), "name the device");
      devices.push_back({.device = Device::cuda(index),
                         .name = name.data(),
                         .details = fmt::format("sm_{}, NVRTC {}", driver.architecture(device),
                                                cuda::compiler_for(driver, device).version()),
                         .has_tensor_cores = cuda::limits_of(driver, device).has_tensor_cores});
    } catch (const Error& error) {
      obstacle = error.what();
    }
  if (devices.empty()) fail(ErrorKind::unavailable, "{}", obstacle);
  return devices;
}

std::unique_ptr<Runtime> open_cuda(int index) {
  const cuda::Driver& driver = cuda::Driver::get();
  return std::make_unique<cuda::CudaRuntime>(driver, driver.device_at(index));
}

}  // namespace twiddle::gpu
