#include "energy/sole_use.h"

#include <algorithm>

#include <unistd.h>

#include "core/os.h"

namespace twiddle::energy {

Use judge_use(std::span<const unsigned> listed, FunctionRef<bool(unsigned)> is_ours,
              Viewpoint viewpoint) {
  const auto strangers = std::ssize(listed) - std::ranges::count_if(listed, is_ours);
  if (!viewpoint.is_in_container) return strangers > 0 ? Use::shared : Use::sole;
  const bool may_be_us = listed.size() == 1 && viewpoint.may_be_listed;
  return strangers == 0 || may_be_us ? Use::unknown : Use::shared;
}

bool is_our_process(unsigned pid) {
  const auto self = static_cast<unsigned>(::getpid());
  while (pid != 0 && pid != self) pid = os::parent_of(pid);
  return pid == self;
}

}  // namespace twiddle::energy
