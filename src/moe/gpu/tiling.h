// The tiles that a product may have, and a model of what each would cost.
#pragma once

#include <vector>

#include "gpu/kernel.h"
#include "twiddle/moe_types.h"

namespace twiddle::moe {

enum class Method {
  fma,     ///< cuda/plain.cu and webgpu/gemm.wgsl
  mma,     ///< cuda/tensor.cu
  vector,  ///< cuda/vector.cu
};

/// Every size of one kernel. Its columns are those of the weights, the gate's among them.
struct Tiling {
  Method method = Method::fma;
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int stages = 1;

  bool uses_tensor_cores() const { return method == Method::mma; }
  int threads() const { return method == Method::vector ? 256 : 128; }
  /// That of the ring of stages.
  Index shared_bytes() const {
    return uses_tensor_cores() ? Index{2} * stages * depth * (rows + columns) : 0;
  }

  friend auto operator<=>(const Tiling&, const Tiling&) = default;
};

/// What the host knows of a product. It does not know the offsets.
struct ProductSize {
  Index rows;
  Index experts;
  Index depth;
  Index columns;        ///< Of the weights.
  double weight_bytes;  ///< Of one.
};

/// Those that fit the device. Operands that are not aligned go through registers.
std::vector<Tiling> tilings_of(Method method, DeviceKind language, bool is_aligned,
                               const gpu::Limits& limits);

Tiling vector_tiling(Format weights, bool runs_along_depth, bool sums_choices);

/// A rough count for tokens that choose their experts at random. It serves only to rank tilings.
double estimate_cycles(const Tiling& tiling, const ProductSize& size, const gpu::Limits& limits);

}  // namespace twiddle::moe
