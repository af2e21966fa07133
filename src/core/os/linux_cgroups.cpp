#include "core/os/linux_cgroups.h"

#include <algorithm>
#include <fstream>

#include "core/environment.h"
#include "core/integer.h"

namespace twiddle::os {
namespace {

namespace fs = std::filesystem;

void lower(std::optional<Index>& limit, std::optional<Index> value) {
  if (value) limit = std::min(limit.value_or(*value), *value);
}

/// Nothing for "max", or for no file.
std::optional<Index> number_in(const fs::path& file) {
  Index number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

std::optional<Index> cpus_of(const fs::path& group) {
  Index quota_us = 0;
  Index period_us = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota_us >> period_us)) {
    quota_us = number_in(group / "cpu.cfs_quota_us").value_or(0);
    period_us = number_in(group / "cpu.cfs_period_us").value_or(0);
  }
  if (quota_us <= 0 || period_us <= 0) return std::nullopt;
  return ceil_div(quota_us, period_us);
}

}  // namespace

CgroupQuota own_quota() {
  const fs::path trees = fs::path(environment("TWIDDLE_SYSFS").value_or("/sys")) / "fs/cgroup";
  CgroupQuota quota;
  // Each line is "id:controllers:group". Version 2 names no controllers and mounts at the top.
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() >= 3) tighten(quota, trees / fields[1], fields[2]);
  }
  return quota;
}

void tighten(CgroupQuota& quota, const fs::path& root, const fs::path& group) {
  for (fs::path level = group.relative_path();; level = level.parent_path()) {
    lower(quota.cpus, cpus_of(root / level));
    lower(quota.memory_bytes, number_in(root / level / "memory.max"));
    lower(quota.memory_bytes, number_in(root / level / "memory.limit_in_bytes"));
    lower(quota.swap_bytes, number_in(root / level / "memory.swap.max"));
    if (level.empty()) return;
  }
}

}  // namespace twiddle::os
