#pragma once

#include <map>
#include <tuple>
#include <unordered_set>

#include "fake.h"

namespace fake_cuda {

/// Counts what one launch asks of global and of shared memory.
class Trace {
 public:
  struct Access {
    const void* instruction;
    int phase;  ///< The barriers before it.
    int thread;
    Address address;
    int bytes;
    bool is_write;
    bool is_shared;
  };

  explicit Trace(const char* kernel) : launch_{.kernel = kernel} {}

  void add(const Access& access);
  void end_block();
  FakeCudaLaunch result() const;

 private:
  void count_sectors(const std::vector<Access>& request);
  void count_turns(const std::vector<Access>& request);

  FakeCudaLaunch launch_;
  /// The nth time that each of a warp's threads runs an instruction in a phase is one request.
  std::map<std::tuple<const void*, int, int>, int> runs_;
  std::map<std::tuple<const void*, int, int, int>, std::vector<Access>> requests_;
  std::unordered_set<Address> read_;
  std::unordered_set<Address> written_;
};

}  // namespace fake_cuda
