// What the tools know of an operation. Each has its description in its own folder, as
// operation.cpp, beside its checks, its flops and bytes, and its back ends.
#pragma once

#include "gpu/cuda/architecture.h"
#include "op/case.h"

namespace twiddle::op {

/// What `twiddle bench` was asked for. An empty list leaves the choice to the operation.
struct Sizes {
  std::vector<Index> n_fft_or(const std::vector<Index>& usual) const {
    return n_fft.empty() ? usual : n_fft;
  }
  std::vector<Index> batch_or(const std::vector<Index>& usual) const {
    return batch.empty() ? usual : batch;
  }

  std::vector<Index> n_fft = {};
  std::vector<Index> batch = {};
  Index seed = 0;
  bool forward_only = false;
  bool has_gpu = false;
  /// If not, the sizes may be meant for other operations, and one that cannot take them has no
  /// case.
  bool is_alone = false;
  /// How much must be read before the first of it has left every cache.
  Index cold_bytes = 0;
};

/// One type of an operation at the sizes that `calibrate` measures, from the smallest up.
struct Sweep {
  std::vector<Case> cases;
  /// It differs from another sweep only where that one uses them.
  bool needs_tensor_cores = false;
};

template <class Size, class Make>
Sweep sweep(std::initializer_list<Size> sizes, const Make& make) {
  Sweep result;
  for (const Size& size : sizes) result.cases.push_back(make(size));
  return result;
}

/// What `twiddle info --kernel` was asked for.
struct KernelRequest {
  gpu::Limits limits() const {
    return language == DeviceKind::cuda ? gpu::cuda::usual_limits(architecture)
                                        : gpu::kLeastWebGpuLimits;
  }

  DeviceKind language;
  Index n_fft;
  bool is_double;
  bool is_strided;
  int architecture = 90;
};

using Kernels = std::vector<gpu::Kernel>;

struct Operation {
  std::string_view name;
  /// For `bench`.
  std::vector<Case> (*cases)(const Sizes&) = nullptr;
  /// For `calibrate`. The first sweep's case with the most flops is measured the longest.
  std::vector<Sweep> (*sweeps)() = nullptr;
  /// For `info --kernel`: the GPU kernels of each of its jobs, by name.
  std::vector<std::pair<std::string_view, Kernels (*)(const KernelRequest&)>> gpu_jobs = {};
};

/// Each operation.cpp defines this for a tag of its own.
template <class Tag>
Operation describe();

/// The registry.
const std::vector<Operation>& operations();

/// The names of those that have that part of a description.
template <class Part>
std::vector<std::string> operations_with(Part Operation::* part) {
  std::vector<std::string> names;
  for (const Operation& operation : operations())
    if (operation.*part != nullptr) names.emplace_back(operation.name);
  return names;
}

}  // namespace twiddle::op
