// Grouped products on a GPU: their operands, and their launches.
#pragma once

#include "gpu/staging.h"
#include "moe/gpu/variant.h"
#include "twiddle/moe.h"

namespace twiddle::moe {

/// Every view is on one GPU.
struct Product {
  Floats tokens;
  Floats weights;                           ///< As `weights_on` gives them.
  std::optional<Floats> up = std::nullopt;  ///< If it is gated: with the same type and strides.
  std::optional<Integers> offsets;          ///< A lone expert needs none.
  std::optional<Floats> bias;               ///< [E, N], or with `up`, [E, N, 2].
  MutableFloats out;
  Activation activation = Activation::none;
  Glu glu = {};
  bool reads_gate = false;  ///< The weights are up's, and `out` holds the gate's sums as float32.
  /// Whether the result may be as coarse as 16-bit tokens make it.
  bool may_round = false;
  /// If there are any, row r is of token order[r] / choices.
  Index choices = 0;
  const std::int32_t* order = nullptr;
};

/// Whether each line along `axis` has no gaps, and starts on 16 bytes.
bool is_aligned(const Floats& view, int axis);
bool runs_along_depth(const Floats& weights);

/// All of a variant but its tiling.
Variant untiled_variant(const Product& product);

const gpu::Program& program_of(const Variant& variant, Device device);

/// Adds the strides of a view's first axes, or zeros if there is no view.
void add_strides(gpu::Arguments& arguments, const UntypedView* view,
                 std::initializer_list<const char*> names);
/// Adds "bias" and its three strides.
void add_bias(gpu::Arguments& arguments, const Product& product);

void launch(const Product& product, const Variant& variant, gpu::Staging& staging, Stream stream);

/// `grouped_gemm` on a GPU, or without offsets `matmul`. The arguments have been checked, but for
/// offsets that are on the device.
void multiply_on(Device device, const Floats& tokens, const Weights& weights,
                 const std::optional<Integers>& offsets, const MutableFloats& out,
                 const GemmOptions& gemm, Stream stream);

}  // namespace twiddle::moe
