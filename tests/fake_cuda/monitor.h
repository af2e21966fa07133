#pragma once

#include <set>
#include <span>
#include <vector>

#include "trace.h"

namespace fake_cuda {

/// Judges each access to memory in one block.
class Monitor {
 public:
  /// `arrays` are the starts of the allocations that the launch was given, and `tables` are among
  /// them. `trace` may be null.
  Monitor(std::span<const char> shared, const std::set<Address>& arrays,
          const std::set<Address>& tables, Trace* trace);

  /// What is wrong with the access, or null.
  const char* check(int thread, const char* address, int bytes, bool is_write,
                    const void* instruction);

  void pass_barrier() { ++phase_; }

 private:
  /// Who last touched a word of shared memory, and between which barriers.
  struct Word {
    int write_phase = -1;
    int writer = -1;
    int read_phase = -1;
    int reader = -1;
  };
  static constexpr int kSeveral = -2;

  const char* check_shared(int thread, Word& word, bool is_write) const;

  std::span<const char> shared_;
  const std::set<Address>& arrays_;
  const std::set<Address>& tables_;
  Trace* trace_;
  std::vector<Word> words_;
  int phase_ = 0;
};

}  // namespace fake_cuda
