// Whether a GPU's counter covers anyone else's work.
#pragma once

#include <span>

#include "core/function_ref.h"

namespace twiddle::energy {

enum class Use { sole, unknown, shared };

struct Viewpoint {
  /// There a driver may hide other processes, or list ours under the number that the host gave it.
  bool is_in_container;
  /// Whether this process, or a child of it, may be using the GPU.
  bool may_be_listed;
};

/// From the processes that the driver lists.
Use judge_use(std::span<const unsigned> listed, FunctionRef<bool(unsigned)> is_ours,
              Viewpoint viewpoint);

/// Whether it is this process, or descends from it.
bool is_our_process(unsigned pid);

}  // namespace twiddle::energy
