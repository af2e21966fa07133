// The limits that Linux's control groups set on this process.
#pragma once

#include <filesystem>
#include <optional>

#include "twiddle/shape.h"

namespace twiddle::os {

struct CgroupQuota {
  std::optional<Index> cpus;  ///< Rounded up.
  std::optional<Index> memory_bytes;
  std::optional<Index> swap_bytes;
};

CgroupQuota own_quota();

/// Lowers `quota` to the tightest from `group` up to the top of the tree at `root`, which may be of
/// either version.
void tighten(CgroupQuota& quota, const std::filesystem::path& root,
             const std::filesystem::path& group);

}  // namespace twiddle::os
