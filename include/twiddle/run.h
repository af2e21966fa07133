#pragma once

#include "twiddle/array.h"

namespace twiddle {

/// Scratch memory for one call at a time. A plan's `workspace_bytes` gives the size.
class Workspace : public Buffer {
 public:
  explicit Workspace(Index bytes, Device device = Device::cpu()) : Buffer(bytes, 1, device) {}
};

/// What belongs to one call of a plan, and not to the plan.
struct RunOptions {
  /// The most CPU threads to use; 0 means `get_threads()`. Every count gives the same bits.
  int threads = 0;
  /// With a workspace the call allocates nothing. Without one it borrows pooled scratch.
  Workspace* workspace = nullptr;
  /// A call on GPU arrays is queued here, and returns at once. Host arrays are copied over and
  /// back through temporary memory, and such a call waits.
  Stream stream{};
};

/// Sets the default thread count of the process. 0 restores the environment's.
void set_threads(int threads);

/// The count from `set_threads`, else TWIDDLE_THREADS, else OMP_NUM_THREADS, else the CPUs that
/// the affinity mask and the cgroup's quota allow.
int get_threads();

}  // namespace twiddle
