// How many threads a call may use.
#pragma once

#include <filesystem>
#include <optional>

namespace twiddle {

inline constexpr int kMaxThreads = 1024;

/// A call's `threads` option as a count: itself, or the default if it is 0.
int resolve_threads(int threads);

/// The tightest CPU quota, rounded up, from `group` to the top of the cgroup tree at `root`.
/// Reads version 2's `cpu.max` and version 1's `cpu.cfs_quota_us`.
std::optional<int> cgroup_cpu_limit(const std::filesystem::path& root,
                                    const std::filesystem::path& group);

}  // namespace twiddle
