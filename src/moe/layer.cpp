// The expert layer's checks.
#include "core/check.h"
#include "moe/arguments.h"
#include "moe/layer_backend.h"

namespace twiddle::moe {

Chunk::Chunk(const Shape& down, const Shape& ids, Index most_bytes)
    : experts(down[0]), inner(down[1]), outer(down[2]) {
  const Index token_bytes =
      checked_product(std::max<Index>(ids[1], 1), (inner + outer + 4) * Index{sizeof(float)});
  tokens = std::min(ids[0], std::max<Index>(most_bytes / token_bytes, 1));
  rows = tokens * ids[1];
}

Layer::Layer(Weights gate_up, Weights down, Activation activation, const DevicePreference& device)
    : gate_up_(std::move(gate_up)), down_(std::move(down)) {
  require_axes("gate_up", gate_up_.view(), "E, H, 2 I");
  const Shape& shape = gate_up_.shape();
  require(shape[2] % 2 == 0, "gate_up has {} columns; expected an even number, 2 I", shape[2]);
  require_shape("down", down_.view(), {shape[0], shape[2] / 2, shape[1]}, "E, I, H");
  Placement placement = place(device, [&](Device candidate) {
    require_on(candidate, {{"gate_up", &gate_up_.view()}, {"down", &down_.view()}});
    backend_ = candidate.is_cpu() ? make_cpu_layer(gate_up_, down_, activation)
                                  : make_gpu_layer(gate_up_, down_, activation, candidate);
  });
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
  require_on(device_, {{"tokens", &tokens}, {"ids", &ids}, {"probs", &probs}, {"out", &out}});
  backend_->run(tokens, ids, probs, out, options);
}

Index Layer::workspace_bytes(const Shape& ids, int threads) const {
  if (ids.rank() != 2 || ids.elements() < 0)
    reject("ids has shape {}; expected 2 axes, [T, k]", to_string(ids));
  return backend_->workspace_bytes(ids, threads);
}

std::string Layer::schedule() const { return backend_->schedule(); }

}  // namespace twiddle::moe
