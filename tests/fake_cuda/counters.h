#pragma once

#include <cstdint>
#include <string>

/// One launch that was traced. `fake_cuda_launches` returns the address of a vector of them.
struct FakeCudaLaunch {
  std::string kernel;
  std::int64_t blocks = 0;
  /// The next three leave out tables, which are `__restrict__`. This one is of the 32-byte sectors
  /// that it read, plus those that it wrote: the traffic if no cache outlasts a launch.
  std::int64_t global_bytes = 0;
  /// The distinct bytes that each instruction of each warp asked for, and those of their sectors.
  std::int64_t requested_bytes = 0;
  std::int64_t sector_bytes = 0;
  /// The turns that shared memory would take with no bank conflicts, and those that they add.
  std::int64_t shared_accesses = 0;
  std::int64_t bank_conflicts = 0;
};

/// What the fake driver has seen so far. `fake_cuda_counters` returns the address of the one
/// instance.
struct FakeCudaCounters {
  std::int64_t launches = 0;
  std::int64_t compilations = 0;
  std::int64_t host_waits = 0;
  std::int64_t allocations = 0;  ///< Stream-ordered ones too.
  std::int64_t bytes_in_use = 0;
  std::int64_t context_depth = 0;
  std::int64_t last_launch_stream = 0;
  std::int64_t traces = 0;  ///< While a test sets this, launches are traced.
  std::int64_t blocks = 0;
  std::int64_t global_reads = 0;     ///< By single threads, of any size.
  std::int64_t matrix_products = 0;  ///< By whole warps, on tensor cores.
  /// While a test sets this, tensor cores misread their operands.
  std::int64_t breaks_tensor_cores = 0;
};
