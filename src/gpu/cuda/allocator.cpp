#include "gpu/cuda/allocator.h"

#include <fmt/format.h>

namespace twiddle::gpu::cuda {
namespace {

constexpr Index kPooledBytes = Index{1} << 30;
constexpr Index kMostDiscardedBytes = Index{512} << 20;
/// What the smallest allocation counts as, to bound their number.
constexpr Index kLeastDiscardedBytes = Index{64} << 10;

}  // namespace

Allocator::Allocator(const Context& context, int device) : context_(context) {
  const Driver& driver = *context.driver;
  if (driver.attribute(device, kHasMemoryPools) == 0) return;
  // The device's own pool gives its memory back at every wait, and must then map it again.
  const PoolProperties properties{.device = device};
  std::uint64_t kept = kPooledBytes;
  context.call("create a memory pool", driver.cuMemPoolCreate, &pool_, &properties);
  context.call("create a memory pool", driver.cuMemPoolSetAttribute, pool_, kPoolReleaseThreshold,
               &kept);
}

std::shared_ptr<std::byte> Allocator::allocate(Index bytes) {
  Address address = 0;
  reserve(bytes, [&] {
    return context_.attempt(context_.driver->cuMemAlloc_v2, &address, std::max<Index>(bytes, 1));
  });
  return {std::bit_cast<std::byte*>(address),
          [this, bytes](const std::byte* memory) { discard(address_of(memory), bytes); }};
}

std::shared_ptr<std::byte> Allocator::allocate_temporary(Index bytes, Stream stream) {
  if (pool_ == nullptr) return allocate(bytes);
  Address address = 0;
  reserve(bytes, [&] {
    return context_.attempt(context_.driver->cuMemAllocFromPoolAsync, &address,
                            std::max<Index>(bytes, 1), pool_, stream.handle);
  });
  return {std::bit_cast<std::byte*>(address), [this, stream](const std::byte* memory) {
            context_.attempt(context_.driver->cuMemFreeAsync, address_of(memory), stream.handle);
          }};
}

void Allocator::release() {
  require_not_forked();
  free_discarded();
  if (pool_ != nullptr) context_.call("release memory", context_.driver->cuMemPoolTrimTo, pool_, 0);
}

void Allocator::reserve(Index bytes, FunctionRef<Status()> attempt) {
  require_not_forked();
  Status status = attempt();
  if (status == kOutOfMemory) {
    release();
    status = attempt();
  }
  if (status != kSuccess) context_.driver->check(status, fmt::format("allocate {} bytes", bytes));
}

/// Any stream may still be using the memory, and only a wait for the whole device can rule that
/// out. So it is put aside, and many frees share one wait.
void Allocator::discard(Address address, Index bytes) {
  if (is_forked()) return;
  {
    const std::scoped_lock lock(mutex_);
    discarded_.push_back(address);
    discarded_bytes_ += std::max(bytes, kLeastDiscardedBytes);
    if (discarded_bytes_ < kMostDiscardedBytes) return;
  }
  free_discarded();
}

void Allocator::free_discarded() {
  const std::scoped_lock lock(mutex_);
  context_.attempt(context_.driver->cuCtxSynchronize);
  for (const Address address : discarded_) context_.attempt(context_.driver->cuMemFree_v2, address);
  discarded_.clear();
  discarded_bytes_ = 0;
}

}  // namespace twiddle::gpu::cuda
