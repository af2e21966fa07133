// The expert layer on a GPU, with no wait for the host. Each chunk of tokens is sorted, multiplied
// twice and summed. A few tokens are only multiplied twice. A gate and an up that are stored
// differently take a launch each.
#include "core/arena.h"
#include "core/layout.h"
#include "moe/format.h"
#include "moe/gpu/choice.h"
#include "moe/gpu/counting_sort.h"
#include "moe/gpu/sorting.h"
#include "moe/gpu/vector.h"
#include "moe/gpu/weights.h"
#include "moe/layer_backend.h"

namespace twiddle::moe {
namespace {

/// Each chunk reads all the weights again, so it should have hundreds of rows for each expert.
constexpr Index kMostGpuRowBytes = Index{768} << 20;

/// Every `step`-th column from `first` on, `count` in all. They are along the last axis.
Floats columns_of(Floats view, Index first, Index step, Index count) {
  Shape shape = view.layout.shape();
  Strides strides = view.layout.strides();
  const int last = shape.rank() - 1;
  view.data += first * strides[last] * view.element_bytes;
  shape[last] = count;
  strides[last] *= step;
  view.layout = {shape, strides};
  return view;
}

/// A layer's arrays, each on the device or else still on the host.
struct LayerArrays {
  Floats first;
  std::optional<Floats> up;
  Floats down;
  std::optional<Floats> gate_up_bias;
  std::optional<Floats> down_bias;
};

class GpuLayer final : public detail::LayerBackend {
 public:
  GpuLayer(const detail::LayerParts& parts, HostWeights on_host, Device device)
      : device_(device),
        options_(parts.options),
        shape_(parts.down.shape()),
        arrays_{keep(parts.first, on_host),
                parts.up ? std::optional(keep(*parts.up, on_host)) : std::nullopt,
                keep(parts.down, on_host), keep_bias(options_.gate_up_bias, on_host),
                keep_bias(options_.down_bias, on_host)} {}

  void run(const Floats& tokens, const Integers& ids, const Floats& probs, const MutableFloats& out,
           const RunOptions& options) const override {
    if (out.layout.size() == 0) return;
    gpu::Staging staging(device_, options);
    const Chunk chunk = chunk_for(ids.layout.shape());
    std::byte* const scratch = staging.scratch(bytes_of(chunk));
    const std::array all = {staging.input(tokens), staging.input(ids), staging.input(probs),
                            staging.output(out)};
    LayerArrays arrays = arrays_;
    const auto allocate = [&](Index bytes) { return staging.temporary(bytes); };
    for (Floats* weights : {&arrays.first, arrays.up ? &*arrays.up : nullptr, &arrays.down}) {
      if (weights != nullptr && weights->device.is_cpu())
        *weights = weights_on(device_, *weights, {0, chunk.experts}, allocate, options.stream);
    }
    for (std::optional<Floats>* bias : {&arrays.gate_up_bias, &arrays.down_bias})
      if (*bias) *bias = Floats(staging.input(**bias), (*bias)->format);
    const Index count = tokens.layout.shape()[0];
    for (Index first = 0; first < count; first += chunk.tokens) {
      const auto own = [&](int i) {
        return slice(all[i], 0, {first, std::min(first + chunk.tokens, count)});
      };
      const Steps steps(*this, arrays, {own(0), tokens.format}, out.format, ids.layout.shape()[1],
                        Arena(scratch));
      steps.run(Integers(own(1)), {own(2), probs.format}, {own(3), out.format}, staging,
                options.stream);
    }
    staging.finish();
  }

  Index workspace_bytes(const Shape& ids, int /*threads*/) const override {
    return bytes_of(chunk_for(ids));
  }

  std::string schedule() const override {
    const auto [up, down] = typical_variants();
    return fmt::format("gate_up: {}; down: {}", to_string(up), to_string(down));
  }

 private:
  /// One chunk's scratch and products.
  struct Steps {
    Steps(const GpuLayer& layer, const LayerArrays& arrays, const Floats& tokens, Format out,
          Index k, Arena arena)
        : rows(tokens.layout.shape()[0] * k),
          is_split(arrays.up && (arrays.up->format != arrays.first.format ||
                                 arrays.up->layout.strides() != arrays.first.layout.strides())),
          // If the weights are bfloat16 and rounding is allowed, so are the hidden rows, which
          // tensor cores then take. Float16 lacks the range for them.
          may_round(((out == Format::bf16 && tokens.format == out) ||
                     layer.options_.compute == Compute::bf16) &&
                    arrays.first.format == Format::bf16 && arrays.down.format == Format::bf16 &&
                    gpu::runtime_for(layer.device_).limits().has_tensor_cores),
          offsets(layer.take(arena, {layer.shape_[0] + 1})),
          order(layer.take(arena, {rows})),
          picks(layer.take(arena, {rows})),
          counts(arena.take<std::byte>(sort_scratch_bytes(rows, layer.shape_[0])).data()),
          up{.tokens = tokens,
             .weights = arrays.first,
             .offsets = Integers(offsets),
             .bias = arrays.gate_up_bias,
             .out = layer.take(arena, {rows, layer.shape_[1]},
                               may_round && !is_split ? Format::bf16 : Format::f32),
             .activation = layer.options_.activation,
             .glu = layer.options_.glu,
             .may_round = may_round || (out == Format::f16 && tokens.format == out),
             .choices = k,
             .order = reinterpret_cast<const std::int32_t*>(order.data)},
          down{.tokens = up.out,
               .weights = arrays.down,
               .offsets = Integers(offsets),
               .bias = arrays.down_bias,
               .out = layer.take(arena, {rows, layer.shape_[2]},
                                 may_round && out == Format::bf16 ? out : Format::f32),
               .may_round = may_round} {
      if (layer.options_.gate != Gate::none) add_gate(arrays, layer.options_.gate, layer.shape_[1]);
    }

    bool are_vectors() const {
      const Index tokens = up.tokens.layout.shape()[0];
      return suits_vectors(up, tokens) && suits_vectors(down, tokens) &&
             (!gate || suits_vectors(*gate, tokens));
    }

    void run(const Integers& ids, const Floats& probs, const MutableFloats& out,
             gpu::Staging& staging, Stream stream) const {
      if (are_vectors()) {
        if (gate) launch_vectors(*gate, {ids}, stream);
        launch_vectors(up, {ids}, stream);
        if (runs_along_depth(down.weights)) {
          Product summed = down;
          summed.out = out;
          return launch_vectors(summed, {ids, probs}, stream);
        }
        launch_vectors(down, {.ids = ids, .picks = picks.data}, stream);
      } else {
        launch_sort(ids, offsets, order, picks, counts, stream);
        if (gate) run_product(*gate, staging, stream);
        run_product(up, staging, stream);
        run_product(down, staging, stream);
      }
      launch_combine(down.out, picks, probs, out, stream);
    }

    void add_gate(const LayerArrays& arrays, Gate place, Index inner) {
      const Index step = place == Gate::interleaved ? 2 : 1;
      const Index shift = place == Gate::interleaved ? 1 : inner;
      const std::optional<Floats>& bias = arrays.gate_up_bias;
      up.weights = columns_of(arrays.first, 0, step, inner);
      if (is_split) {
        gate = up;
        gate->activation = Activation::none;
        gate->glu = {};
        if (bias) gate->bias = columns_of(*bias, 0, step, inner);
        if (bias) up.bias = columns_of(*bias, shift, step, inner);
        up.weights = arrays.up.value();
        up.reads_gate = true;
        return;
      }
      up.up = arrays.up ? *arrays.up : columns_of(arrays.first, shift, step, inner);
      if (!up.bias) return;
      const Strides strides = up.bias->layout.strides();
      up.bias->layout = {{up.bias->layout.shape()[0], inner, 2},
                         {strides[0], step * strides[1], shift * strides[1]}};
    }

    Index rows;
    bool is_split;
    bool may_round;
    UntypedView offsets;
    UntypedView order;
    UntypedView picks;
    std::byte* counts;
    std::optional<Product> gate;  ///< If it is split. Otherwise `up` does both.
    Product up;
    Product down;
  };

  std::optional<Floats> keep_bias(const std::optional<Floats>& bias, HostWeights on_host) {
    if (!bias || !bias->device.is_cpu() || on_host == HostWeights::followed) return bias;
    const Buffer& copy = copies_.emplace_back(bias->layout.size(), bias->element_bytes, device_);
    const UntypedView to = dense_like(*bias, copy.data(), device_);
    copy_untyped(*bias, to, {});
    return Floats(to, bias->format);
  }

  Floats keep(const Weights& weights, HostWeights on_host) {
    if (is_copied_each_call(weights, on_host)) return weights.view();
    const auto allocate = [&](Index bytes) {
      return copies_.emplace_back(bytes, 1, device_).data();
    };
    return weights_on(device_, weights, {0, weights.shape()[0]}, allocate, {});
  }

  MutableFloats take(Arena& arena, const Shape& shape, Format format = Format::f32) const {
    std::byte* const memory = arena.take<std::byte>(bytes_for(format, shape.elements())).data();
    return {{memory, Layout(shape), bytes_for(format, 1), device_}, format};
  }

  /// For many tokens of the weights' own type.
  std::array<Variant, 2> typical_variants() const {
    constexpr Index kTokens = 256;
    const Format format = is_quantized(arrays_.first.format) ? Format::f32 : arrays_.first.format;
    const Floats token({nullptr, Layout({kTokens, shape_[2]}), bytes_for(format, 1), device_},
                       format);
    const Steps steps(*this, arrays_, token, format, 1, Arena(arrays_.first.data));
    return {candidates(steps.up)[0], candidates(steps.down)[0]};
  }

  Chunk chunk_for(const Shape& ids) const {
    return {shape_, ids,
            std::min(kMostGpuRowBytes, gpu::runtime_for(device_).limits().binding_bytes)};
  }

  static Index bytes_of(const Chunk& chunk) {
    return Arena::bytes<std::int32_t>(chunk.experts + 1) +
           2 * Arena::bytes<std::int32_t>(chunk.rows) +
           Arena::bytes<std::byte>(sort_scratch_bytes(chunk.rows, chunk.experts)) +
           Arena::bytes<float>(chunk.rows * chunk.inner) +
           Arena::bytes<float>(chunk.rows * chunk.outer);
  }

  Device device_;
  LayerOptions options_;
  Shape shape_;                 // [E, I, H]
  std::vector<Buffer> copies_;  // Of arrays that were on the host.
  LayerArrays arrays_;
};

}  // namespace

std::unique_ptr<detail::LayerBackend> make_gpu_layer(const detail::LayerParts& parts,
                                                     HostWeights on_host, Device device) {
  for (const Weights& weights : {parts.first, parts.up.value_or(parts.first), parts.down})
    require_gpu_weights(weights, device);
  return std::make_unique<GpuLayer>(parts, on_host, device);
}

}  // namespace twiddle::moe
