#include "energy/sole_use.h"

#include <algorithm>
#include <fstream>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/text.h"

namespace twiddle::energy {
namespace {

/// 0 if there is none.
unsigned parent_of(unsigned pid) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return parse_integer<unsigned>(split(line, ':')[1]).value_or(0);
  }
  return 0;
}

}  // namespace

Use judge_use(std::span<const unsigned> listed, FunctionRef<bool(unsigned)> is_ours,
              Viewpoint viewpoint) {
  const auto strangers = std::ssize(listed) - std::ranges::count_if(listed, is_ours);
  if (!viewpoint.is_in_container) return strangers > 0 ? Use::shared : Use::sole;
  const bool may_be_us = listed.size() == 1 && viewpoint.may_be_listed;
  return strangers == 0 || may_be_us ? Use::unknown : Use::shared;
}

bool is_our_process(unsigned pid) {
  const auto self = static_cast<unsigned>(::getpid());
  while (pid != 0 && pid != self) pid = parent_of(pid);
  return pid == self;
}

bool is_in_container() {
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
  struct stat name_space{};
  return ::stat("/proc/self/ns/pid", &name_space) != 0 || name_space.st_ino != kFirstPidNamespace;
}

}  // namespace twiddle::energy
