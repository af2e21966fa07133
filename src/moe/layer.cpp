// The expert layer: a sort, two grouped products and a weighted sum.
#include "core/scratch.h"
#include "core/thread_count.h"
#include "moe/arguments.h"
#include "moe/cpu/gemm.h"
#include "moe/sorting.h"

namespace twiddle::moe {
namespace {

/// Tokens go through in chunks whose rows take about this much.
constexpr Index kMostRowBytes = Index{256} << 20;

/// How much goes through at once.
struct Chunk {
  Chunk(const Shape& down, const Shape& ids) : experts(down[0]), inner(down[1]), outer(down[2]) {
    const Index token_bytes = checked_product(ids[1], (inner + outer + 4) * Index{sizeof(float)});
    const Index most = std::max<Index>(kMostRowBytes / std::max<Index>(token_bytes, 1), 1);
    tokens = std::min(ids[0], most);
    rows = tokens * ids[1];
  }

  Index bytes(int threads) const {
    return 2 * Arena::bytes<Index>(rows) + Arena::bytes<float>(rows * inner) +
           Arena::bytes<float>(rows * outer) + gemm_workspace_bytes(experts, threads);
  }

  Index experts;
  Index inner;
  Index outer;
  Index tokens;
  Index rows;
};

}  // namespace

Layer::Layer(Weights gate_up, Weights down, Activation activation, const DevicePreference& device)
    : gate_up_(std::move(gate_up)), down_(std::move(down)), activation_(activation) {
  require_axes("gate_up", gate_up_.view(), "E, H, 2 I");
  const Shape& shape = gate_up_.shape();
  require(shape[2] % 2 == 0, "gate_up has {} columns; expected an even number, 2 I", shape[2]);
  require_shape("down", down_.view(), {shape[0], shape[2] / 2, shape[1]}, "E, I, H");
  Placement placement = place_experts(device);
  device_ = placement.device;
  placement_ = std::move(placement.reason);
}

void Layer::run(const Floats& tokens, const Integers& ids, const Floats& probs,
                const MutableFloats& out, const RunOptions& options) const {
  require_axes("tokens", tokens, "T, H");
  require_axes("ids", ids, "T, k");
  const Index count = tokens.layout.shape()[0];
  const Index k = ids.layout.shape()[1];
  require_shape("tokens", tokens, {count, down_.shape()[2]}, "T, H");
  require_shape("ids", ids, {count, k}, "T, k");
  require_shape("probs", probs, {count, k}, "T, k");
  require_output("out", out, tokens.layout.shape(),
                 {{"tokens", &tokens},
                  {"ids", &ids},
                  {"probs", &probs},
                  {"gate_up", &gate_up_.view()},
                  {"down", &down_.view()}});

  const int threads = resolve_threads(options.threads);
  const Chunk chunk(down_.shape(), ids.layout.shape());
  const Scratch scratch(chunk.bytes(threads), options.workspace);
  Arena arena(scratch.data());
  const std::span<Index> offsets = arena.take<Index>(chunk.experts + 1);
  const std::span<Index> picks = arena.take<Index>(chunk.rows);
  const std::span<Index> sources = arena.take<Index>(chunk.rows);
  const auto take_rows = [&](Index width) {
    return Matrix(View<float>(arena.take<float>(chunk.rows * width).data(), {chunk.rows, width}));
  };
  const Gemm up{.tokens = Matrix(tokens),
                .sources = sources.data(),
                .experts = Experts(gate_up_),
                .activation = activation_,
                .is_gated = true,
                .out = take_rows(chunk.inner)};
  const Gemm down{.tokens = up.out, .experts = Experts(down_), .out = take_rows(chunk.outer)};

  for (Index first = 0; first < count; first += chunk.tokens) {
    const Index some = std::min(chunk.tokens, count - first);
    sort_by_expert(ids, first, some, offsets, picks);
    for (Index choice = 0; choice < some * k; ++choice) sources[picks[choice]] = first + choice / k;
    run_gemm(up, offsets, threads, arena);
    run_gemm(down, offsets, threads, arena);
    combine(down.out, offsets.back(), picks, probs, first, some, out, threads);
  }
}

Index Layer::workspace_bytes(const Shape& ids, int threads) const {
  if (ids.rank() != 2 || ids.elements() < 0)
    reject("ids has shape {}; expected 2 axes, [T, k]", to_string(ids));
  return Chunk(down_.shape(), ids).bytes(threads);
}

std::string Layer::schedule() const {
  return fmt::format("gate_up: {}; down: {}", describe(Experts(gate_up_)),
                     describe(Experts(down_)));
}

}  // namespace twiddle::moe
