// The expert layer on the CPU: a sort, two grouped products and a weighted sum.
#include <fmt/format.h>

#include "core/parallel.h"
#include "core/scratch.h"
#include "moe/cpu/gemm.h"
#include "moe/cpu/sorting.h"
#include "moe/layer_backend.h"

namespace twiddle::moe {
namespace {

class CpuLayer final : public detail::LayerBackend {
 public:
  explicit CpuLayer(detail::LayerParts parts) : parts_(std::move(parts)) {}

  void run(const Floats& tokens, const Integers& ids, const Floats& probs, const MutableFloats& out,
           const RunOptions& options) const override {
    const Index count = tokens.layout.shape()[0];
    const Index k = ids.layout.shape()[1];
    const int threads = resolve_threads(options.threads);
    const Chunk chunk(parts_.down.shape(), ids.layout.shape());
    const Scratch scratch(bytes_of(chunk, threads), options.workspace);
    Arena arena(scratch.data());
    const std::span<Index> offsets = arena.take<Index>(chunk.experts + 1);
    const std::span<Index> picks = arena.take<Index>(chunk.rows);
    const std::span<Index> sources = arena.take<Index>(chunk.rows);
    const auto take_rows = [&](Index width) {
      return Matrix(View<float>(arena.take<float>(chunk.rows * width).data(), {chunk.rows, width}));
    };
    const LayerOptions& own = parts_.options;
    const bool may_round = allows_rounding(tokens.format, out.format, own.compute) &&
                           suit_tensor_cores(tokens.format, Format::bf16);
    const Gemm up{.tokens = Matrix(tokens),
                  .sources = sources.data(),
                  .experts = Experts(parts_.first),
                  .up = std::optional<Experts>(parts_.up),
                  .bias = own.gate_up_bias ? Matrix(*own.gate_up_bias) : Matrix(),
                  .activation = own.activation,
                  .gate = own.gate,
                  .glu = own.glu,
                  .may_round = may_round,
                  .out = take_rows(chunk.inner)};
    const Gemm down{
        .tokens = up.out,
        .experts = Experts(parts_.down),
        .bias = own.down_bias ? Matrix(*own.down_bias) : Matrix(),
        .may_round = may_round && (out.format == Format::bf16 || own.compute == Compute::bf16),
        .out = take_rows(chunk.outer)};

    for (Index first = 0; first < count; first += chunk.tokens) {
      const Index some = std::min(chunk.tokens, count - first);
      sort_by_expert(ids, first, some, offsets, picks);
      for (Index choice = 0; choice < some * k; ++choice)
        sources[picks[choice]] = first + choice / k;
      run_gemm(up, offsets, threads, arena);
      run_gemm(down, offsets, threads, arena);
      combine(down.out, offsets.back(), picks, probs, first, some, out, threads);
    }
  }

  Index workspace_bytes(const Shape& ids, int threads) const override {
    return bytes_of({parts_.down.shape(), ids}, threads);
  }

  std::string schedule() const override {
    const std::string up = parts_.up ? fmt::format("up: {}; ", describe(Experts(*parts_.up))) : "";
    return fmt::format("{}: {}; {}down: {}", parts_.first_name(), describe(Experts(parts_.first)),
                       up, describe(Experts(parts_.down)));
  }

 private:
  static Index bytes_of(const Chunk& chunk, int threads) {
    return 2 * Arena::bytes<Index>(chunk.rows) + Arena::bytes<float>(chunk.rows * chunk.inner) +
           Arena::bytes<float>(chunk.rows * chunk.outer) +
           gemm_workspace_bytes(chunk.experts, threads);
  }

  detail::LayerParts parts_;
};

}  // namespace

std::unique_ptr<detail::LayerBackend> make_cpu_layer(const detail::LayerParts& parts) {
  return std::make_unique<CpuLayer>(parts);
}

}  // namespace twiddle::moe
