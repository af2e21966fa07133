// The CPUs and the memory that this process may use.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "twiddle/shape.h"

namespace twiddle {

/// By the affinity mask and the cgroups.
int allowed_cpus();

/// Throws `ErrorKind::out_of_memory` if `bytes` more would pass the machine's memory, a cgroup's
/// cap or the limit on address space. `malloc` would grant the first two, and the process would be
/// killed when it touched the pages. Small amounts pass unchecked.
void require_memory(Index bytes, std::string_view purpose);

struct CgroupQuota {
  std::optional<Index> cpus;  ///< Rounded up.
  std::optional<Index> memory_bytes;
  std::optional<Index> swap_bytes;
};

/// Lowers `quota` to the tightest from `group` up to the top of the tree at `root`, which may be of
/// either version.
void tighten(CgroupQuota& quota, const std::filesystem::path& root,
             const std::filesystem::path& group);

}  // namespace twiddle
