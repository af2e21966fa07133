#include "moe/gpu/vector.h"

#include "core/check.h"
#include "core/integer.h"
#include "gpu/box.h"
#include "moe/format.h"

namespace twiddle::moe {
namespace {

/// Whether the gate and up together have rows with no gaps, which start on 16 bytes.
bool is_interleaved(const Product& product) {
  Floats both = product.weights;
  const Shape shape = both.layout.shape();
  const Strides strides = both.layout.strides();
  both.layout = {{shape[0], shape[1], 2 * shape[2]}, {strides[0], strides[1], 1}};
  return product.up && product.up->data == both.data + both.element_bytes && strides[2] == 2 &&
         !runs_along_depth(product.weights) && is_aligned(both, 2);
}

}  // namespace

bool suits_vectors(const Product& product, Index tokens) {
  if (product.out.device.kind != DeviceKind::cuda) return false;
  const Variant variant = vector_variant(product, {});
  const Index depth = product.tokens.layout.shape()[1];
  const Index rows = product.out.layout.shape()[0];
  const Index experts = product.weights.layout.shape()[0];
  const Index run = variant.tiling.depth;
  const bool has_runs =
      variant.weights_run_along_depth
          ? depth % run == 0 && is_aligned(product.tokens, 1) &&
                run * product.tokens.element_bytes >= 16
          : product.out.layout.shape()[1] * (variant.is_interleaved ? 2 : 1) % run == 0;
  // Tiles of FMAs are far slower than memory, and those of tensor cores are not.
  const Index most_rows = product.may_round ? experts / 4 : 2 * experts;
  return has_runs &&
         (variant.weights_are_aligned || variant.is_interleaved || is_quantized(variant.weights)) &&
         product.out.layout.size() > 0 && rows * depth < gpu::kMostItems &&
         (tokens == 1 || rows <= most_rows);
}

Variant vector_variant(const Product& product, const Choices& choices) {
  Variant variant = untiled_variant(product);
  variant.tiling =
      vector_tiling(variant.weights, variant.weights_run_along_depth, choices.probs.has_value());
  if (choices.probs) variant.probs = choices.probs->format;
  variant.is_interleaved = is_interleaved(product);
  // Narrower tiles fill more multiprocessors, down to a sector of each row of weights.
  const Shape& out = product.out.layout.shape();
  const Index wanted = gpu::runtime_for(product.out.device).limits().multiprocessors;
  while (!variant.weights_run_along_depth &&
         variant.out_columns() > (variant.is_interleaved ? 1 : 2) * variant.tiling.depth &&
         out[0] * ceil_div(out[1], variant.out_columns()) < wanted)
    variant.tiling.columns /= 2;
  return variant;
}

void launch_vectors(const Product& product, const Choices& choices, Stream stream) {
  const Variant variant = vector_variant(product, choices);
  const auto& [ids, probs, picks] = choices;
  const Shape& out = product.out.layout.shape();
  const auto bind = [](const auto& view) { return view ? gpu::memory_of(*view) : gpu::Binding(); };
  gpu::Arguments arguments = {{"tokens", gpu::memory_of(product.tokens)},
                              {"ids", bind(ids)},
                              {"probs", bind(probs)},
                              {"weights", gpu::memory_of(product.weights)},
                              {"up", bind(product.up)},
                              {"out", gpu::memory_of(product.out)},
                              {"picks", gpu::Binding(picks, 0, 0)},
                              {"experts", product.weights.layout.shape()[0]},
                              {"depth", product.tokens.layout.shape()[1]},
                              {"columns", out[1]},
                              {"choices", ids ? ids->layout.shape()[1] : 1},
                              {"rows_per_token", std::max<Index>(product.choices, 1)},
                              {"id_bytes", ids ? ids->element_bytes : 0},
                              {"has_bias", product.bias.has_value()},
                              {"has_picks", picks != nullptr}};
  add_strides(arguments, &product.tokens, {"token_stride"});
  add_strides(arguments, ids ? &*ids : nullptr, {"id_token_stride", "id_stride"});
  add_strides(arguments, probs ? &*probs : nullptr, {"prob_token_stride", "prob_stride"});
  add_strides(arguments, &product.weights, {"expert_stride", "depth_stride", "column_stride"});
  add_strides(arguments, &product.out, {"out_row_stride", "out_column_stride"});
  add_bias(arguments, product);
  const Index groups = out[0] * ceil_div(out[1], variant.out_columns());
  require_in_range("the number of tiles", groups, 1, kMostRows);
  program_of(variant, product.out.device).launch(groups, arguments, stream);
}

}  // namespace twiddle::moe
