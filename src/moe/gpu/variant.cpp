#include "moe/gpu/variant.h"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gpu/arguments.h"
#include "gpu/printer.h"
#include "moe/format.h"
#include "moe/gpu/decoder.h"

namespace twiddle::moe {
namespace {

using gpu::Type;

constexpr std::string_view kNumbers =
#include "moe/gpu/cuda/numbers.cu.inc"
    ;
constexpr std::string_view kVector =
#include "moe/gpu/cuda/vector.cu.inc"
    ;
constexpr std::string_view kTile =
#include "moe/gpu/cuda/tile.cu.inc"
    ;
constexpr std::string_view kPlain =
#include "moe/gpu/cuda/plain.cu.inc"
    ;
constexpr std::string_view kBlocks =
#include "moe/gpu/cuda/blocks.cu.inc"
    ;
constexpr std::string_view kPtx =
#include "moe/gpu/cuda/ptx.cu.inc"
    ;
constexpr std::string_view kTensor =
#include "moe/gpu/cuda/tensor.cu.inc"
    ;
constexpr std::string_view kEntry =
#include "moe/gpu/cuda/entry.cu.inc"
    ;
constexpr std::string_view kWgsl =
#include "moe/gpu/webgpu/gemm.wgsl.inc"
    ;
constexpr std::string_view kWgslFloats =
#include "moe/gpu/webgpu/floats.wgsl.inc"
    ;
constexpr std::string_view kWgslBlocks =
#include "moe/gpu/webgpu/blocks.wgsl.inc"
    ;

/// In the order of `Format` and of `Activation`.
constexpr std::array kCudaTypes = {"float", "struct Float16", "struct BFloat16"};
constexpr std::string_view kCudaNames = "enum { kNone, kRelu, kSilu, kGelu, kGeluTanh, kRelu2 };\n";
constexpr std::string_view kWgslNames =
    "const F32 = 0; const F16 = 1; const BF16 = 2;\n"
    "const RELU = 1; const SILU = 2; const GELU = 3; const GELU_TANH = 4; const RELU2 = 5;\n";

/// The same in both languages. An infinite limit is never used.
std::string literal(float value) {
  return fmt::format("{:.8e}f", std::isfinite(value) ? value : 0);
}

std::string cuda_source(const Variant& variant) {
  std::string source(kCudaNames);
  const auto type = [&](std::string_view name, Format format) {
    source += fmt::format("using {} = {};\n", name,
                          is_quantized(format) ? "struct QuantizedWord"
                                               : kCudaTypes.at(static_cast<std::size_t>(format)));
  };
  const auto constant = [&](std::string_view name, auto value) {
    source += fmt::format("constexpr auto {} = {};\n", name, value);
  };
  type("Token", variant.tokens);
  type("Weight", variant.weights);
  type("Bias", variant.bias);
  type("Out", variant.out);
  constant("kThreads", variant.tiling.threads());
  constant("kTileRows", variant.tiling.rows);
  constant("kTileColumns", variant.tiling.columns);
  constant("kTileDepth", variant.tiling.depth);
  constant("kActivation", static_cast<int>(variant.activation));
  constant("kIsGated", variant.is_gated);
  constant("kReadsGate", variant.reads_gate);
  constant("kHasLimit", std::isfinite(variant.glu.limit));
  constant("kLimit", literal(variant.glu.limit));
  constant("kAlpha", literal(variant.glu.alpha));
  constant("kBeta", literal(variant.glu.beta));
  constant("kClampsActivation", variant.glu.clamps_activation);
  constant("kWeightsRunAlongDepth", variant.weights_run_along_depth);
  if (variant.tiling.uses_tensor_cores()) {
    constant("kStages", variant.tiling.stages);
    constant("kSharedBytes", variant.tiling.shared_bytes());
    constant("kWeightsAreBFloat16", variant.weights == Format::bf16);
  }
  std::string loads;
  if (is_quantized(variant.weights)) {
    const Decoder decoder(variant.weights);
    constant("kBlockTerms", info_of(variant.weights).blocks.terms);
    constant("kBlockBytes", info_of(variant.weights).blocks.bytes);
    constant("kGroupTerms", decoder.group_terms);
    loads = fmt::format(
        "{}__device__ inline float decode(const QuantizedWord* column, unsigned at, unsigned "
        "group, "
        "unsigned word, unsigned byte) {{\n  return {};\n}}\n",
        kBlocks, decoder.weight);
  }
  const auto ending_in = [&](std::initializer_list<std::string_view> files) {
    return fmt::format("{}\n{}{}{}{}", source, gpu::cuda_half_functions(), kNumbers, loads,
                       fmt::join(files.begin(), files.end(), ""));
  };
  switch (variant.tiling.method) {
    case Method::fma: return ending_in({kTile, kPlain, kEntry});
    case Method::mma:
      constant("kTokensAreAligned", variant.tokens_are_aligned);
      constant("kWeightsAreAligned", variant.weights_are_aligned);
      return ending_in({kTile, kPtx, kTensor, kEntry});
    case Method::vector:
      type("Prob", variant.probs.value_or(Format::f32));
      constant("kIsInterleaved", variant.is_interleaved);
      constant("kSumsChoices", variant.probs.has_value());
      constant("kResidentBlocks", is_quantized(variant.weights) ? 2 : 3);
      return ending_in({kVector});
  }
  return {};
}

std::string wgsl_source(const Variant& variant) {
  std::string source(kWgslNames);
  const auto constant = [&](std::string_view name, auto value) {
    source += fmt::format("const {} = {};\n", name, value);
  };
  constant("TOKENS", static_cast<int>(variant.tokens));
  constant("WEIGHTS", static_cast<int>(variant.weights));
  constant("BIAS", static_cast<int>(variant.bias));
  constant("OUT", static_cast<int>(variant.out));
  constant("THREADS", variant.tiling.threads());
  constant("TILE_ROWS", variant.tiling.rows);
  constant("TILE_COLUMNS", variant.tiling.columns);
  constant("TILE_DEPTH", variant.tiling.depth);
  constant("ACTIVATION", static_cast<int>(variant.activation));
  constant("IS_GATED", variant.is_gated);
  constant("READS_GATE", variant.reads_gate);
  constant("HAS_LIMIT", std::isfinite(variant.glu.limit));
  constant("LIMIT", literal(variant.glu.limit));
  constant("ALPHA", literal(variant.glu.alpha));
  constant("BETA", literal(variant.glu.beta));
  constant("CLAMPS_ACTIVATION", variant.glu.clamps_activation);
  constant("WEIGHTS_RUN_ALONG_DEPTH", variant.weights_run_along_depth);
  std::string loads(kWgslFloats);
  if (is_quantized(variant.weights)) {
    const Decoder decoder(variant.weights);
    constant("BLOCK_TERMS", info_of(variant.weights).blocks.terms);
    constant("BLOCK_BYTES", info_of(variant.weights).blocks.bytes);
    constant("GROUP_TERMS", decoder.group_terms);
    loads = fmt::format(
        "{}fn decode(column: Column, at: u32, group: u32, word: u32, byte: u32) -> f32 {{\n  "
        "return {};\n}}\n",
        kWgslBlocks, decoder.weight);
  }
  return fmt::format("{}\n{}{}{}", source, gpu::wgsl_half_functions(), kWgsl, loads);
}

}  // namespace

std::string to_string(const Variant& variant) {
  const Tiling tiling = variant.tiling;
  const auto staged = [&](bool is_aligned) {
    return tiling.method == Method::mma && !is_aligned ? "unaligned " : "";
  };
  std::string gate = variant.is_gated ? ", gated" : variant.reads_gate ? ", after the gate" : "";
  if (const Glu& glu = variant.glu; glu != Glu()) {
    gate += fmt::format(" with alpha {}, beta {} and limit {} {} the activation", glu.alpha,
                        glu.beta, glu.limit, glu.clamps_activation ? "after" : "before");
  }
  if (variant.is_interleaved) gate += ", interleaved";
  if (variant.probs) gate += fmt::format(", summed with {} weights", to_string(*variant.probs));
  constexpr std::array kMethods = {"FMAs", "tensor cores", "FMAs"};
  return fmt::format(
      "{}{} by {}{} {} into {} on {}, in tiles of {} x {} x {} (bias {}, activation {}{})",
      staged(variant.tokens_are_aligned), to_string(variant.tokens),
      staged(variant.weights_are_aligned), to_string(variant.weights),
      variant.weights_run_along_depth ? "[N, K]" : "[K, N]", to_string(variant.out),
      kMethods.at(static_cast<std::size_t>(tiling.method)), tiling.rows, tiling.columns,
      tiling.depth, to_string(variant.bias), to_string(variant.activation), gate);
}

gpu::Kernel make_gemm_kernel(const Variant& variant) {
  const bool is_cuda = variant.language == DeviceKind::cuda;
  const Method method = variant.tiling.method;
  gpu::Kernel kernel;
  kernel.name = method == Method::vector ? "vector_product" : "grouped_gemm";
  kernel.group_threads = variant.tiling.threads();
  kernel.handwritten = is_cuda ? cuda_source(variant) : wgsl_source(variant);
  kernel.arrays = {{"stages", gpu::Space::shared, Type::i32, variant.tiling.shared_bytes() / 4,
                    /*is_used=*/true}};
  // In the order of the kernel's parameters, or of gemm.wgsl's bindings and `Launch`.
  const auto add_arrays = [&](std::initializer_list<std::pair<const char*, Format>> arrays) {
    for (const auto& [name, format] : arrays) {
      kernel.arrays.push_back(
          {name, gpu::Space::output,
           format == Format::f16 || format == Format::bf16 ? Type::u16 : Type::real, 0,
           /*is_used=*/true});
    }
  };
  const auto add_scalars = [&](Type type, std::initializer_list<const char*> names) {
    for (const char* name : names) kernel.scalars.push_back({name, type});
  };
  constexpr Format kWords = Format::f32;
  if (method == Method::vector) {
    add_arrays({{"tokens", variant.tokens},
                {"ids", kWords},
                {"probs", kWords},
                {"weights", variant.weights},
                {"up", variant.weights},
                {"bias", variant.bias},
                {"out", variant.out},
                {"picks", kWords}});
    add_scalars(Type::i64,
                {"token_stride", "id_token_stride", "id_stride", "prob_token_stride", "prob_stride",
                 "expert_stride", "depth_stride", "column_stride", "bias_expert_stride",
                 "bias_column_stride", "bias_up_stride", "out_row_stride", "out_column_stride"});
    add_scalars(Type::i32, {"experts", "depth", "columns", "choices", "rows_per_token", "id_bytes",
                            "has_bias", "has_picks"});
    return kernel;
  }
  add_arrays({{"tokens", variant.tokens},
              {"order", kWords},
              {"weights", variant.weights},
              {"offsets", kWords},
              {"bias", variant.bias},
              {"out", variant.out},
              {"up", variant.weights}});
  add_scalars(is_cuda ? Type::i64 : Type::i32,
              {"token_stride", "token_depth_stride", "expert_stride", "depth_stride",
               "column_stride", "offset_stride", "bias_expert_stride", "bias_column_stride",
               "bias_up_stride", "out_row_stride", "out_column_stride"});
  add_scalars(Type::i32, {"rows", "experts", "depth", "columns", "choices", "offset_bytes",
                          "has_bias", "has_slot_per_row"});
  if (is_cuda) return kernel;
  add_arrays({{"carried", Format::f32}});
  add_scalars(Type::i32, {"rows_before", "terms_before", "has_last_expert", "continues",
                          "is_unfinished", "carried_row_stride"});
  return kernel;
}

}  // namespace twiddle::moe
