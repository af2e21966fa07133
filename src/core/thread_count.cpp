#include "core/thread_count.h"

#include <atomic>
#include <fstream>
#include <string>
#include <thread>

#include <sched.h>

#include "core/check.h"
#include "core/environment.h"
#include "core/integer.h"
#include "core/text.h"
#include "twiddle/run.h"

namespace twiddle {
namespace {

std::atomic<int> chosen_threads{0};

std::optional<Index> quota_of(const std::filesystem::path& group) {
  Index quota_us = 0;
  Index period_us = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota_us >> period_us)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota_us;
    std::ifstream(group / "cpu.cfs_period_us") >> period_us;
  }
  if (quota_us <= 0 || period_us <= 0) return std::nullopt;
  return ceil_div(quota_us, period_us);
}

int allowed_cpus() {
  int cpus = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t affinity;
  if (sched_getaffinity(0, sizeof affinity, &affinity) == 0) cpus = CPU_COUNT(&affinity);

  // Each line is "id:controllers:group". Version 2 names no controllers and mounts at the top.
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const auto root = std::filesystem::path("/sys/fs/cgroup") / fields[1];
    cpus = std::min(cpus, cgroup_cpu_limit(root, fields[2]).value_or(cpus));
  }
#endif
  return std::clamp(cpus, 1, kMaxThreads);
}

int threads_from_environment() {
  if (const auto text = environment("TWIDDLE_THREADS")) {
    const int threads = parse_integer<int>(*text).value_or(0);
    if (threads < 1 || threads > kMaxThreads) {
      reject("TWIDDLE_THREADS is {}; expected 1 to {}", quote(*text), kMaxThreads);
    }
    return threads;
  }
  // OpenMP lists a count for each level of nesting. A bad value is not ours to refuse.
  if (const auto text = environment("OMP_NUM_THREADS")) {
    const int threads = parse_integer<int>(split(*text, ',')[0]).value_or(0);
    if (threads > 0) return std::min(threads, kMaxThreads);
  }
  return allowed_cpus();
}

void require_thread_option(int threads) {
  require(threads >= 0 && threads <= kMaxThreads,
          "threads is {}; expected 1 to {}, or 0 for the default", threads, kMaxThreads);
}

}  // namespace

std::optional<int> cgroup_cpu_limit(const std::filesystem::path& root,
                                    const std::filesystem::path& group) {
  std::optional<int> limit;
  for (std::filesystem::path level = group.relative_path();; level = level.parent_path()) {
    if (const auto quota = quota_of(root / level)) {
      limit = static_cast<int>(std::min<Index>(*quota, limit.value_or(kMaxThreads)));
    }
    if (level.empty()) return limit;
  }
}

void set_threads(int threads) {
  require_thread_option(threads);
  chosen_threads = threads;
}

int get_threads() {
  if (const int threads = chosen_threads; threads > 0) return threads;
  static const int from_environment = threads_from_environment();
  return from_environment;
}

int resolve_threads(int threads) {
  require_thread_option(threads);
  return threads > 0 ? threads : get_threads();
}

}  // namespace twiddle
