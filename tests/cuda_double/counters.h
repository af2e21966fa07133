#pragma once

#include <cstdint>

/// What the double has seen so far. `cuda_double_counters` returns the address of the one instance.
struct CudaDoubleCounters {
  std::int64_t launches;
  std::int64_t compilations;
  std::int64_t host_waits;
  std::int64_t allocations;  ///< Stream-ordered ones too.
  std::int64_t bytes_in_use;
  std::int64_t context_depth;
  std::int64_t last_launch_stream;
  /// While a test sets this, the next two count the accesses to arrays that are not `__restrict__`:
  /// the distinct bytes that each instruction of each warp asked for, and the 32-byte sectors
  /// that they lie in.
  std::int64_t traces_sectors;
  std::int64_t bytes_requested;
  std::int64_t sectors_touched;
};
