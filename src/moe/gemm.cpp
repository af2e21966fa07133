// The front doors of `grouped_gemm` and `matmul`.
#include "moe/cpu/gemm.h"

#include "core/check.h"
#include "core/scratch.h"
#include "core/thread_count.h"
#include "moe/arguments.h"

namespace twiddle::moe {
namespace {

struct Names {
  std::string_view tokens;
  std::string_view weights;
};

void copy_offsets(const Integers& offsets, Index rows, std::span<Index> copy) {
  for (Index e = 0; e < std::ssize(copy); ++e) {
    copy[e] = at(offsets, e);
    require(copy[0] == 0, "offsets starts at {}; expected 0", copy[0]);
    if (e > 0 && copy[e] < copy[e - 1]) {
      reject("offsets falls from {} to {} at index {}; expected it never to fall", copy[e - 1],
             copy[e], e);
    }
  }
  require(copy.back() <= rows, "offsets ends at {}; expected at most the {} rows of tokens",
          copy.back(), rows);
}

/// The ranks and the bias have been checked.
void multiply(Names names, const Floats& tokens, const Weights& weights, const Integers& offsets,
              const MutableFloats& out, const GemmOptions& gemm, const RunOptions& options) {
  const Experts experts(weights);
  const Index rows = tokens.layout.shape()[0];
  require(tokens.layout.shape()[1] == experts.depth, "{} has K = {}; expected {}, as in {}",
          names.tokens, tokens.layout.shape()[1], experts.depth, names.weights);
  require_output("out", out, {rows, experts.columns},
                 {{names.tokens, &tokens},
                  {names.weights, &weights.view()},
                  {"offsets", &offsets},
                  {"bias", gemm.bias ? &*gemm.bias : nullptr}});
  const int threads = resolve_threads(options.threads);
  const Scratch scratch(gemm_workspace_bytes(experts.count, threads), options.workspace);
  Arena arena(scratch.data());
  const std::span<Index> starts = arena.take<Index>(experts.count + 1);
  copy_offsets(offsets, rows, starts);

  const Gemm problem{.tokens = Matrix(tokens),
                     .experts = experts,
                     .bias = gemm.bias ? Matrix(*gemm.bias) : Matrix(),
                     .activation = gemm.activation,
                     .out = Matrix(out)};
  run_gemm(problem, starts, threads, arena);
  for (Index row = starts.back(); row < rows && experts.columns > 0; ++row)
    problem.out.clear_row(row, experts.columns);
}

}  // namespace

void grouped_gemm(const Floats& tokens, const Weights& weights, const Integers& offsets,
                  const MutableFloats& out, const GemmOptions& gemm, const RunOptions& options) {
  require_axes("tokens", tokens, "T, K");
  require_axes("weights", weights.view(), "E, K, N");
  require_axes("offsets", offsets, "E + 1");
  const Shape& shape = weights.shape();
  require(offsets.layout.size() - 1 == shape[0],
          "offsets has {} entries; expected one more than the {} experts", offsets.layout.size(),
          shape[0]);
  if (gemm.bias) require_shape("bias", *gemm.bias, {shape[0], shape[2]}, "E, N");
  multiply({"tokens", "weights"}, tokens, weights, offsets, out, gemm, options);
}

void matmul(const Floats& a, const Weights& b, const MutableFloats& out, const GemmOptions& gemm,
            const RunOptions& options) {
  require_axes("a", a, "T, K");
  const bool is_lone_expert = b.is_packed() && b.shape().rank() == 3 && b.shape()[0] == 1;
  if (!is_lone_expert) require_axes("b", b.view(), "K, N");
  if (gemm.bias) require_shape("bias", *gemm.bias, {b.shape().back()}, "N");
  const std::array<Index, 2> offsets = {0, a.layout.shape()[0]};
  multiply({"a", "b"}, a, b, View<const Index>(offsets), out, gemm, options);
}

Index gemm_workspace_bytes(Index experts, int threads) {
  require_in_range("the number of experts", experts, 0, kMostRows);
  return Arena::bytes<Index>(experts + 1) + gemm_scratch_bytes(experts, resolve_threads(threads));
}

}  // namespace twiddle::moe
