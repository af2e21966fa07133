// The CPU energy that the kernel bills to this process and to those that descend from it.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace twiddle::energy::apple {

/// A process takes its energy with it when it ends, but leaves its CPU time to its parent. So each
/// is read while it lives, and the time shows how much was missed.
class ProcessTree {
 public:
  /// Throws `Refused` if this machine bills no energy.
  ProcessTree();

  /// Since it was made.
  double joules();
  /// The share of the tree's CPU time since then that was spent after a process's last reading.
  double share_missed() const;

 private:
  struct Spent {
    std::int64_t energy_nj = 0;
    std::int64_t time = 0;
  };
  /// Its number and its start, since numbers are used again.
  using Identity = std::pair<int, std::uint64_t>;

  void read();
  void read_from(int pid, std::map<Identity, Spent>& living);

  std::map<Identity, Spent> living_;
  Spent seen_;
  std::int64_t first_time_ = 0;  // Both include that of the processes that have ended.
  std::int64_t latest_time_ = 0;
};

}  // namespace twiddle::energy::apple
