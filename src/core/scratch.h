#pragma once

#include <cstddef>
#include <memory>

#include "twiddle/run.h"

namespace twiddle {

/// Refuses a workspace that is too small for a call, or on another device.
void require_workspace(const Workspace& workspace, Index bytes, Device device);

/// Aligned host scratch for one call: the caller's workspace if there is one, and otherwise a
/// block that the calling thread keeps between calls.
class Scratch {
 public:
  Scratch(Index bytes, const Workspace* workspace);

  std::byte* data() const { return data_; }

 private:
  std::shared_ptr<std::byte> borrowed_;
  std::byte* data_ = nullptr;
};

}  // namespace twiddle
