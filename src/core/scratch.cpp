#include "core/scratch.h"

#include "core/check.h"
#include "core/memory.h"

namespace twiddle {
namespace {

/// Larger blocks go back to the system after the call.
constexpr Index kMostPooledBytes = Index{32} << 20;

std::shared_ptr<std::byte> borrow(Index bytes) {
  thread_local std::shared_ptr<std::byte> pooled;
  thread_local Index pooled_bytes = -1;
  const bool lent_out = pooled.use_count() > 1;
  if (lent_out || bytes > kMostPooledBytes) return allocate_host(bytes);
  if (bytes > pooled_bytes) {
    pooled = allocate_host(bytes);
    pooled_bytes = bytes;
  }
  return pooled;
}

}  // namespace

void require_workspace(const Workspace& workspace, Index bytes, Device device) {
  if (workspace.device() != device) {
    reject("workspace is on {}; expected {}", to_string(workspace.device()), to_string(device));
  }
  require(workspace.bytes() >= bytes, "workspace has {} bytes; expected at least {}",
          workspace.bytes(), bytes);
}

Scratch::Scratch(Index bytes, const Workspace* workspace) {
  if (workspace != nullptr) {
    require_workspace(*workspace, bytes, Device::cpu());
    data_ = workspace->data();
  } else {
    borrowed_ = borrow(bytes);
    data_ = borrowed_.get();
  }
}

}  // namespace twiddle
