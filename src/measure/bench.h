// `twiddle bench`: checks and times our own kernels.
#pragma once

#include <string>
#include <vector>

#include "core/function_ref.h"
#include "measure/report.h"
#include "twiddle/device.h"

namespace twiddle::measure {

/// An empty list means each kernel's own choice, or every kernel.
struct BenchOptions {
  std::vector<std::string> kernels;
  std::vector<Index> n_fft;
  std::vector<Index> batch;
  std::vector<Device> devices = {Device::cpu()};
  std::vector<int> threads = {1};
  Index iters = 20;
  Index warmup = 3;
  Index seed = 0;
  bool forward_only = false;
};

std::vector<std::string> bench_kernels();

/// Calls `progress(done, total)` between cases. Throws if a kernel fails its check.
Report run_bench(const BenchOptions& options, FunctionRef<void(Index, Index)> progress);

}  // namespace twiddle::measure
