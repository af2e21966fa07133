// What the areas need of a GPU, whichever kind it is.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/forks.h"
#include "core/function_ref.h"
#include "gpu/program.h"
#include "twiddle/array.h"
#include "twiddle/system.h"

namespace twiddle::gpu {

/// A point in a stream.
class Event {
 public:
  virtual ~Event() = default;

  virtual bool has_passed() const = 0;
  /// Holds back later work on `stream` until the point is passed. The host does not wait.
  virtual void precede(Stream stream) const = 0;
};

/// One device. Any thread may call it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual Limits limits() const = 0;
  virtual const Program& compile(const Kernel& kernel) = 0;
  /// For work without a plan: `make` runs only the first time that `key` is asked for.
  const Program& compile_once(const std::string& key, FunctionRef<Kernel()> make);

  /// It may be freed while work still uses it.
  virtual std::shared_ptr<std::byte> allocate(Index bytes) = 0;
  /// For work on `stream` alone. Neither allocating nor freeing waits.
  virtual std::shared_ptr<std::byte> allocate_temporary(Index bytes, Stream stream) = 0;
  /// Waits for the device, and gives back all memory that is kept but not in use.
  virtual void release_memory() = 0;

  /// Both follow the work on `stream`, and are done with the host's memory when they return.
  virtual void upload(std::byte* to, std::span<const std::byte> from, Stream stream) = 0;
  virtual void download(std::span<std::byte> to, const std::byte* from, Stream stream) = 0;

  virtual void synchronize(Stream stream) = 0;
  virtual std::unique_ptr<Event> record_event(Stream stream) = 0;
  /// How long the device takes over what `work` queues on the default stream.
  virtual double time_ms(FunctionRef<void()> work) = 0;

 private:
  std::mutex known_mutex_;
  std::map<std::string, const Program*> known_;
};

/// Opens the GPU on first use. Throws `ErrorKind::unavailable`, saying what is missing.
Runtime& runtime_for(Device device);
/// Whether this process has opened it.
bool is_open(Device device);

/// What each back end provides. Listing throws `ErrorKind::unavailable` if it cannot be used.
std::vector<GpuInfo> list_cuda_devices();
std::vector<GpuInfo> list_webgpu_devices();
std::unique_ptr<Runtime> open_cuda(int index);
std::unique_ptr<Runtime> open_webgpu(int index);

}  // namespace twiddle::gpu
