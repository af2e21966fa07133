
#include "core/layout.h"
#include "moe/format.h"
#include "moe/gpu/choice.h"
#include "moe/gpu/vector.h"
#include "moe/gpu/weights.h"

namespace twiddle::moe {
namespace {

/// Without the empty experts at either end, if the host can tell: they need not be copied over.
Range experts_to_read(const std::optional<Integers>& offsets) {
  if (!offsets) return {0, 1};
  Range experts{0, offsets->layout.size() - 1};
  const auto is_empty = [&](Index e) {
    return offsets->device.is_cpu() && at(*offsets, e) == at(*offsets, e + 1);
  };
  while (experts.size() > 0 && is_empty(experts.end - 1)) --experts.end;
  while (experts.size() > 0 && is_empty(experts.begin)) ++experts.begin;
  return experts;
}

}  // namespace

void multiply_on(Device device, const Floats& tokens, const Weights& weights,
                 const std::optional<Integers>& offsets, const MutableFloats& out,
                 const GemmOptions& gemm, Stream stream) {
  if (out.layout.size() == 0) return;
  gpu::Staging staging(device, {.stream = stream});
  const Range experts = experts_to_read(offsets);
  Product product{
      .tokens = {staging.input(tokens), tokens.format},
      .weights = weights_on(
          device, weights, experts, [&](Index bytes) { return staging.temporary(bytes); }, stream),
      .offsets = std::nullopt,
      .bias = std::nullopt,
      .out = {staging.output(out), out.format},
      .activation = gemm.activation,
      .may_round = allows_rounding(tokens.format, out.format, gemm.compute)};
  if (offsets)
    product.offsets = Integers(staging.input(slice(*offsets, 0, {experts.begin, experts.end + 1})));
  if (gemm.bias) {
    const UntypedView all = offsets ? UntypedView(*gemm.bias) : with_leading_axis(*gemm.bias);
    product.bias = Floats(staging.input(slice(all, 0, experts)), gemm.bias->format);
  }
  if (!offsets && suits_vectors(product, out.layout.shape()[0])) {
    launch_vectors(product, {}, stream);
  } else {
    run_product(product, staging, stream);
  }
  staging.finish();
}

}  // namespace twiddle::moe
