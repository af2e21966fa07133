#include "op/operation.h"

#include <cmath>

#include "moe/cases.h"
#include "moe/format.h"
#include "moe/gpu/counting_sort.h"
#include "moe/gpu/route.h"
#include "moe/gpu/sorting.h"
#include "moe/gpu/variant.h"

namespace twiddle::moe {
namespace {

/// The rows of 32 experts as real routing skews them: from 879 down to 1, with a median of 11.
std::vector<Index> skewed_rows() {
  std::vector<Index> rows(32);
  for (Index rank = 1; rank <= 32; ++rank) {
    const auto place = static_cast<double>(rank);
    rows[rank * 13 % 32] =
        std::lround(rank <= 16 ? 879 * std::pow(place, -1.58) : std::pow(11, (32 - place) / 15));
  }
  return rows;
}

/// Adds a product of those weights for each of `types` and each count of rows.
void add_products(std::vector<op::Case>& cases, const op::Sizes& sizes, const Shape& weights,
                  const std::vector<CaseTypes>& types, const std::vector<Index>& usual_rows,
                  bool is_for_gpus) {
  const bool is_grouped = weights.rank() == 3;
  std::vector<std::vector<Index>> routings;
  for (const Index rows : sizes.batch_or(usual_rows))
    routings.emplace_back(is_grouped ? weights[0] : 1, rows);
  if (is_grouped && !is_for_gpus && sizes.batch.empty()) routings.push_back(skewed_rows());
  const auto latest = make_latest_weights();
  const Activation activation = is_grouped ? Activation::silu : Activation::none;
  for (const CaseTypes& each : types) {
    for (const std::vector<Index>& rows : routings) {
      cases.push_back(
          product_case({weights, rows, each, activation, sizes.cold_bytes, sizes.seed}, latest));
      cases.back().is_for_gpus = is_for_gpus;
    }
  }
}

// The GPUs' weights are several times any GPU's cache: Qwen3's experts, and one dense matrix.
constexpr CaseTypes kGpuFloats{Format::f32, Format::f32, Order::n_by_k};
constexpr CaseTypes kGpuHalves{Format::bf16, Format::bf16, Order::n_by_k};

std::vector<op::Case> grouped_cases(const op::Sizes& sizes) {
  std::vector<CaseTypes> types;
  for (const Format format : kFormats) {
    for (const Order order : {Order::packed, Order::k_by_n, Order::n_by_k})
      if (order == Order::packed ? info_of(format).is_tuned
                                 : format == Format::f32 || format == Format::bf16)
        types.push_back({{}, format, order});
  }
  std::vector<op::Case> cases;
  add_products(cases, sizes, {32, 2048, 768}, types, {1, 4, 32, 128}, false);
  if (sizes.has_gpu)
    add_products(cases, sizes, {128, 2048, 768}, {kGpuFloats, kGpuHalves}, {1, 8, 512}, true);
  return cases;
}

std::vector<op::Case> matmul_cases(const op::Sizes& sizes) {
  std::vector<op::Case> cases;
  add_products(cases, sizes, {4096, 4096},
               {{{}, Format::f32, Order::packed}, {{}, Format::bf16, Order::packed}}, {256}, false);
  if (sizes.has_gpu)
    add_products(cases, sizes, {8192, 16384}, {kGpuFloats, kGpuHalves}, {4096}, true);
  return cases;
}

/// It reads more weights than a cache holds once it has 16 tokens.
std::vector<op::Case> layer_cases(const op::Sizes& sizes) {
  std::vector<op::Case> cases;
  for (const Index tokens : sizes.batch_or({16, 256}))
    cases.push_back(layer_case({tokens, 4, 64, 2048, 768}, {Format::bf16, Format::bf16}));
  return cases;
}

constexpr CaseTypes kFloats{Format::f32, Format::f32};
constexpr CaseTypes kHalves{Format::bf16, Format::bf16};
constexpr CaseTypes kMixed{Format::f32, Format::bf16};
constexpr CaseTypes kRounded{Format::f32, Format::bf16, Order::usual, Compute::bf16};

// Each sweep ends with one row for each expert, and more weights than a cache holds. That prices
// decoding.

op::Sweep grouped_sweep(const CaseTypes& types) {
  return op::sweep<Shape>(
      {{16, 8, 128, 128},
       {64, 8, 512, 512},
       {256, 8, 1024, 768},
       {1024, 32, 2048, 768},
       {32, 32, 2048, 768}},
      [&](const Shape& n) {
        return product_case({{n[1], n[2], n[3]}, std::vector(n[1], n[0] / n[1]), types});
      });
}

op::Sweep matmul_sweep(const CaseTypes& types) {
  return op::sweep<Shape>(
      {{8, 128, 128}, {32, 512, 512}, {64, 1024, 1024}, {256, 4096, 4096}, {1, 8192, 4096}},
      [&](const Shape& n) { return product_case({{n[1], n[2]}, {n[0]}, types}); });
}

std::vector<op::Sweep> matmul_sweeps() {
  return {matmul_sweep(kRounded),
          {matmul_sweep(kMixed).cases, /*needs_tensor_cores=*/true},
          matmul_sweep(kHalves),
          matmul_sweep(kFloats)};
}

op::Sweep layer_sweep(const CaseTypes& types) {
  return op::sweep<Shape>({{1, 4, 16, 1024, 512},
                           {8, 4, 16, 1024, 512},
                           {64, 4, 16, 1024, 512},
                           {512, 4, 16, 1024, 512},
                           {8, 4, 32, 1024, 512}},
                          [&](const Shape& sizes) { return layer_case(sizes, types); });
}

/// Each height of tile and order of weights: as a layer's first product, with odd operands, and
/// as a plain product.
template <Format kFormat>
op::Kernels products(const op::KernelRequest& request) {
  const gpu::Limits limits = request.limits();
  const bool has_tensor_cores = kFormat != Format::f32 && limits.has_tensor_cores;
  op::Kernels kernels;
  // Gated, odd and plain, in turn with each layout of weights.
  for (int form = 0; form < 6; ++form) {
    const bool is_odd = form / 2 == 1;
    Variant variant{.language = request.language,
                    .tokens = is_odd && kFormat == Format::bf16 ? Format::f32 : kFormat,
                    .weights = is_odd && kFormat == Format::f32 ? Format::f16 : kFormat,
                    .bias = kFormat,
                    .out = form == 5 ? Format::f32 : kFormat,
                    .activation = is_odd ? Activation::gelu : Activation::silu,
                    .is_gated = form < 2,
                    .weights_run_along_depth = form % 2 == 0,
                    .tokens_are_aligned = !is_odd,
                    .weights_are_aligned = !is_odd,
                    .probs = form == 4 ? std::optional(Format::f32) : std::nullopt};
    std::vector<Tiling> tilings =
        tilings_of(has_tensor_cores ? Method::mma : Method::fma, request.language, !is_odd, limits);
    if (request.language == DeviceKind::cuda)
      tilings.push_back(vector_tiling(variant.weights, variant.weights_run_along_depth,
                                      variant.probs.has_value()));
    for (const Tiling& tiling : tilings) {
      variant.tiling = tiling;
      kernels.push_back(make_gemm_kernel(variant));
    }
  }
  return kernels;
}

/// Each tuned format in a layer's first product, with each form of gate.
op::Kernels quantized_products(const op::KernelRequest& request) {
  op::Kernels kernels;
  for (std::size_t turn = 0; const Format format : kFormats) {
    if (!is_quantized(format) || !info_of(format).is_tuned) continue;
    Variant variant{
        .language = request.language,
        .tiling = tilings_of(Method::fma, request.language, false, request.limits()).at(turn % 2),
        .weights = format,
        .activation = Activation::silu,
        .glu = turn % 3 == 0 ? Glu() : Glu{7, 1.702F, 1, turn % 3 == 1},
        .is_gated = turn % 4 != 3,
        .reads_gate = turn % 4 == 3,
        .weights_run_along_depth = true};
    kernels.push_back(make_gemm_kernel(variant));
    variant.tiling = vector_tiling(format, true, false);
    if (request.language == DeviceKind::cuda) kernels.push_back(make_gemm_kernel(variant));
    ++turn;
  }
  return kernels;
}

op::Kernels routing(const op::KernelRequest& /*request*/) {
  return {make_route_kernel({.experts = 128}),
          make_route_kernel({256, 8, Scoring::sigmoid, Format::bf16, Format::f32}),
          make_route_kernel({64, 8, Scoring::sqrtsoftplus, Format::f32, std::nullopt, 1}),
          make_count_kernel(),
          make_sort_kernel(),
          make_gather_kernel(2),
          make_gather_kernel(4),
          make_invert_kernel(),
          make_combine_kernel(Format::f32, Format::bf16, Format::f16)};
}

}  // namespace
}  // namespace twiddle::moe

namespace twiddle::op {

template <>
Operation describe<struct GroupedGemm>() {
  using namespace moe;  // NOLINT(google-build-using-namespace)
  return {.name = "moe",
          .cases = grouped_cases,
          .sweeps =
              [] {
                return std::vector{grouped_sweep(kHalves), grouped_sweep(kMixed),
                                   grouped_sweep(kFloats)};
              },
          .gpu_jobs = {{"gemm-f32", products<Format::f32>},
                       {"gemm-f16", products<Format::f16>},
                       {"gemm-bf16", products<Format::bf16>},
                       {"gemm-quantized", quantized_products}}};
}

template <>
Operation describe<struct Matmul>() {
  return {.name = "matmul", .cases = moe::matmul_cases, .sweeps = moe::matmul_sweeps};
}

template <>
Operation describe<struct ExpertLayer>() {
  return {.name = "layer",
          .cases = moe::layer_cases,
          .sweeps =
              [] {
                return std::vector{moe::layer_sweep(moe::kHalves), moe::layer_sweep(moe::kFloats)};
              },
          .gpu_jobs = {{"routing", moe::routing}}};
}

}  // namespace twiddle::op
