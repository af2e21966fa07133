// Which compiled form of the grouped product a call takes.
#pragma once

#include <string>

#include "moe/gpu/tiling.h"
#include "twiddle/moe.h"

namespace twiddle::moe {

struct Variant {
  DeviceKind language = DeviceKind::cuda;
  Tiling tiling = {};
  Format tokens = Format::f32;
  Format weights = Format::f32;
  Format bias = Format::f32;
  Format out = Format::f32;
  Activation activation = Activation::none;
  Glu glu = {};
  bool is_gated = false;
  bool reads_gate = false;
  bool weights_run_along_depth = false;
  /// For tensor cores: whether every line starts on 16 bytes and has no gaps.
  bool tokens_are_aligned = false;
  bool weights_are_aligned = false;
  /// For a vector product whose gate and up take turns along each row of weights.
  bool is_interleaved = false;
  /// For a vector product that sums each token's rows.
  std::optional<Format> probs = std::nullopt;

  int out_columns() const { return tiling.columns / (is_gated ? 2 : 1); }
};

/// One line that tells it from every other.
std::string to_string(const Variant& variant);

/// Its parameters are in its method's file, or in cuda/entry.cu.
gpu::Kernel make_gemm_kernel(const Variant& variant);

}  // namespace twiddle::moe
