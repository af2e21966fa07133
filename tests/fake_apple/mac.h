// What the fake of Apple's libraries shows. A test sets it through `fake_mac()`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace twiddle::test {

struct Mac {
  struct Channel {
    std::string unit;
    std::int64_t value = 0;
  };
  struct Process {
    int parent = 0;
    std::uint64_t start = 0;
    std::uint64_t time = 0;
    std::uint64_t child_time = 0;
    std::uint64_t energy_nj = 0;
  };
  struct GpuClient {
    int pid;
    std::vector<std::int64_t> queue_ns;
  };

  /// With none, there is no Energy Model. At first they stand still, as on some recent systems.
  std::map<std::string, Channel> channels = {{"CPU Energy", {"mJ", 7}}, {"GPU Energy", {"nJ", 7}}};
  /// With none, they are Linux's own processes, each of which draws 5 W while it runs.
  std::optional<std::map<int, Process>> processes;
  std::map<std::uint64_t, GpuClient> gpu_clients = {{1, {1, {0}}}};
  /// The objects and ports that have not been released.
  int unreleased = 0;
};

}  // namespace twiddle::test
