// Who has used an Apple GPU, from the time that its driver lists for each client in the I/O
// Registry.
#pragma once

#include <cstdint>
#include <map>

namespace twiddle::energy::apple {

struct GpuTime {
  double ours = 0;  ///< Seconds, of this process and those that descend from it.
  double others = 0;
};

class GpuClients {
 public:
  /// Both throw `Refused`.
  GpuClients() { advance(); }
  /// That of the work which has finished since the last call.
  GpuTime advance();

  bool is_empty() const { return clients_.empty(); }
  /// Whether the driver has ever listed a time for us, even one of zero.
  bool has_listed_us() const { return has_listed_us_; }

 private:
  struct Client {
    bool is_ours;
    std::int64_t nanoseconds;
  };

  std::map<std::uint64_t, Client> clients_;  // By their registry IDs.
  bool has_listed_us_ = false;
};

}  // namespace twiddle::energy::apple
