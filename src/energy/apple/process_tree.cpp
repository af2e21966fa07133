#include "energy/apple/process_tree.h"

#include <algorithm>
#include <optional>

#include <unistd.h>

#include "energy/apple/libraries.h"
#include "energy/figure.h"

namespace twiddle::energy::apple {
namespace {

/// None for a process that has just ended, or runs as another user.
std::optional<Usage> usage_of(int pid) {
  Usage usage{};
  if (libproc().proc_pid_rusage(pid, kUsageVersion, reinterpret_cast<void**>(&usage)) != 0)
    return std::nullopt;
  return usage;
}

std::vector<int> children_of(int pid) {
  std::array<int, 1024> children{};
  const int count = libproc().proc_listchildpids(pid, children.data(), sizeof children);
  return {children.begin(), children.begin() + std::max(count, 0)};
}

}  // namespace

ProcessTree::ProcessTree() {
  read();
  if (seen_.energy_nj == 0)
    refuse(Refusal::counter_unavailable, "the kernel bills no energy to this process");
  seen_ = {};
  first_time_ = latest_time_;
}

void ProcessTree::read() {
  std::map<Identity, Spent> living;
  latest_time_ = 0;
  read_from(::getpid(), living);
  if (living.empty()) refuse(Refusal::counter_unavailable, "a process's own energy needs macOS 13");
  // An orphan is no longer anyone's child.
  for (const auto& [identity, spent] : living_) {
    if (living.contains(identity)) continue;
    const std::optional<Usage> usage = usage_of(identity.first);
    if (usage && usage->start_time == identity.second) read_from(identity.first, living);
  }
  living_ = std::move(living);
}

void ProcessTree::read_from(int pid, std::map<Identity, Spent>& living) {
  const std::optional<Usage> found = usage_of(pid);
  if (!found) return;
  const Usage& usage = *found;
  const Identity identity(pid, usage.start_time);
  const Spent now{static_cast<std::int64_t>(usage.energy_nj),
                  static_cast<std::int64_t>(usage.user_time + usage.system_time)};
  if (!living.emplace(identity, now).second) return;
  const Spent before = living_.contains(identity) ? living_.at(identity) : Spent();
  seen_.energy_nj += now.energy_nj - before.energy_nj;
  seen_.time += now.time - before.time;
  latest_time_ +=
      now.time + static_cast<std::int64_t>(usage.child_user_time + usage.child_system_time);
  for (const int child : children_of(pid)) read_from(child, living);
}

double ProcessTree::joules() {
  read();
  return static_cast<double>(seen_.energy_nj) / 1e9;
}

double ProcessTree::share_missed() const {
  const std::int64_t spent = latest_time_ - first_time_;
  return spent > seen_.time ? 1 - static_cast<double>(seen_.time) / static_cast<double>(spent) : 0;
}

}  // namespace twiddle::energy::apple
