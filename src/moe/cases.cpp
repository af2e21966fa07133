#include "moe/cases.h"

#include <cmath>

#include "core/check.h"
#include "core/integer.h"
#include "core/layout.h"
#include "moe/format.h"

namespace twiddle::moe {

// Not anonymous, since `LatestWeights` holds these.
inline namespace cases {

using Sums = std::vector<double>;

/// A dense array of random floats, in one of their formats.
class Operand {
 public:
  /// Its values repeat with a prime period, which is quicker than drawing them all. Any float
  /// format holds them exactly.
  Operand(const Layout& layout, Format format, float scale, Index seed = 0)
      : Operand(layout, format, Device::cpu()) {
    constexpr Index kPeriod = 65537;
    const Array<float> values = op::random_array<float>({kPeriod}, seed + layout.size());
    with_element(format, [&]<class T>(T) {
      T* const all = reinterpret_cast<T*>(memory_.data());
      for (Index i = 0; i < layout.size(); ++i)
        all[i] =
            i < kPeriod ? T(static_cast<float>(BFloat16(values(i) * scale))) : all[i - kPeriod];
    });
  }

  /// A copy.
  Operand on(Device device) const {
    Operand copy(view.layout, view.format, device);
    copy_untyped(view, copy.view, {});
    return copy;
  }

  Sums last_row() const {
    const Operand host = on(Device::cpu());
    Sums row(view.layout.shape()[1]);
    for (Index n = 0; n < std::ssize(row); ++n)
      row[n] = at(host.view, view.layout.shape()[0] - 1, n);
    return row;
  }

  double error_of_last_row(const Sums& exact) const {
    op::RelativeError error;
    for (std::size_t n = 0; const double value : last_row()) error.add(value, exact[n++]);
    return error.value();
  }

  /// `terms` times an expert's matrix, as it is once `stored` in that format. It is on the host.
  Sums applied_to(const Sums& terms, Index expert, Format stored) const {
    const UntypedView own =
        view.layout.rank() == 3 ? slice(view, 0, {expert, expert + 1}) : UntypedView(view);
    const Array<float> matrix = Packed(Floats(own, view.format), stored).dequantize();
    Sums sums(matrix.shape().back());
    for (const float* weight = matrix.data(); const double term : terms)
      for (double& sum : sums) sum += term * *weight++;
    return sums;
  }

 private:
  Operand(const Layout& layout, Format format, Device device)
      : memory_(layout.size(), bytes_for(format, 1), device),
        view({memory_.data(), layout, bytes_for(format, 1), device}, format) {}

  Buffer memory_;

 public:
  MutableFloats view;
};

Layout layout_of(const Shape& shape, Order order) {
  Strides strides = dense_strides(shape);
  if (const int k = shape.rank() - 2; order == Order::n_by_k) {
    strides[k] = 1;
    strides[k + 1] = shape[k];
  }
  return {shape, strides};
}

/// Random weights on a device, in one or more copies that calls take in turn.
class Copies {
 public:
  Copies(const Shape& shape, const CaseTypes& types, Device device, Index cold_bytes = 0,
         Index seed = 0)
      : host(layout_of(shape, types.order),
             is_quantized(types.weights) ? Format::bf16 : types.weights, 1.0F / 16, seed) {
    const bool packs =
        types.order == Order::packed || (types.order == Order::usual && device.is_cpu());
    require(device.is_cpu() || !packs, "packing is for the CPU");
    const Index count =
        std::max<Index>(ceil_div(cold_bytes, bytes_for(types.weights, shape.elements())), 1);
    if (!packs) {
      for (Index i = 0; i < count; ++i)
        copies_.emplace_back(plain_.emplace_back(host.on(device)).view);
      return;
    }
    const Stopwatch stopwatch;
    const Packed first(host.view, types.weights);
    pack_ms = stopwatch.ms();
    copies_.emplace_back(first);
    Shape stored = shape;  // Fitting scales again would take far longer than copying the blocks.
    std::swap(stored[shape.rank() - 1], stored[shape.rank() - 2]);
    const Array<std::byte> blocks = count > 1 ? first.to_gguf() : Array<std::byte>();
    for (Index i = 1; i < count; ++i)
      copies_.emplace_back(
          Packed::from_gguf(std::span(blocks.data(), blocks.size()), types.weights, stored));
  }

  const Weights& next() { return copies_[turn_++ % copies_.size()]; }

  Operand host;
  double pack_ms = 0;

 private:
  std::vector<Operand> plain_;
  std::vector<Weights> copies_;
  std::size_t turn_ = 0;
};

double silu(double x) { return x / (1 + std::exp(-x)); }

Format tokens_on(Device device, const CaseTypes& types) {
  return types.tokens.value_or(device.is_cpu() ? Format::f32 : types.weights);
}

double most_error(Device device, const CaseTypes& types) {
  if (is_quantized(types.weights)) return 1e-2;
  return tokens_on(device, types) == Format::f32 && types.compute == Compute::f32 ? 2e-6 : 4e-3;
}

double products_per_fma(Format weights) {
  if (!is_quantized(weights) || weights == Format::fp8) return 1;
  return weights == Format::q8_0 ? 2 : 4;
}

std::string storage_of(const CaseTypes& types) {
  constexpr std::array kOrders = {"", " packed", " [K, N]", " [N, K]"};
  return fmt::format("{}{}", to_string(types.weights),
                     kOrders.at(static_cast<std::size_t>(types.order)));
}

}  // namespace cases

struct LatestWeights {
  std::string key;
  std::shared_ptr<Copies> copies;
};

std::shared_ptr<LatestWeights> make_latest_weights() { return std::make_shared<LatestWeights>(); }

op::Case product_case(const ProductCase& product, const std::shared_ptr<LatestWeights>& latest) {
  const Shape& shape = product.weights;
  const Index depth = shape[shape.rank() - 2];
  std::vector<Index> starts = {0};
  for (const Index count : product.rows) starts.push_back(checked_sum(starts.back(), count));
  const Index rows = starts.back();
  const auto prepare = [=](Device device) -> op::Trial {
    const CaseTypes& types = product.types;
    LatestWeights unshared;
    LatestWeights& kept = latest ? *latest : unshared;
    if (const std::string key = storage_of(types) + to_string(device); kept.key != key) {
      kept = {};
      kept = {key,
              std::make_shared<Copies>(shape, types, device, product.cold_bytes, product.seed)};
    }
    const Format format = tokens_on(device, types);
    const Operand tokens = Operand(Layout({rows, depth}), format, 1, product.seed).on(device);
    const Operand out = Operand(Layout({rows, shape.back()}), format, 0).on(device);
    const GemmOptions gemm{.activation = product.activation, .compute = types.compute};
    const auto run = [=, weights = kept.copies,
                      offsets = to_device(View<const Index>(starts), device)](int threads) {
      if (shape.rank() == 2)
        return matmul(tokens.view, weights->next(), out.view, gemm, {.threads = threads});
      grouped_gemm(tokens.view, weights->next(), offsets, out.view, gemm, {.threads = threads});
    };
    const auto error = [=, weights = kept.copies] {
      Sums exact =
          weights->host.applied_to(tokens.last_row(), std::ssize(product.rows) - 1, types.weights);
      if (product.activation == Activation::silu)
        std::ranges::transform(exact, exact.begin(), silu);
      return out.error_of_last_row(exact);
    };
    return {kept.copies->pack_ms, run, error, most_error(device, types)};
  };
  const bool is_even =
      std::ranges::count(product.rows, product.rows[0]) == std::ssize(product.rows);
  op::Label label{.kernel = shape.rank() == 2 ? "matmul" : "moe",
                  .shape = {{rows, depth}},
                  .dtype = storage_of(product.types)};
  if (is_even) label.batch = product.rows[0];
  if (!is_even) label.note = "skewed routing";
  return {.label = label,
          .flops = 2 * elements_of({rows, depth, shape.back()}),
          .bytes = static_cast<double>(bytes_for(product.types.weights, shape.elements())),
          .products_per_fma = products_per_fma(product.types.weights),
          .most_error = most_error(Device::cpu(), product.types),
          .prepare = prepare,
          .sizes = {{"weights", op::extents_of(shape)}, {"rows", product.rows}}};
}

op::Case layer_case(const Shape& sizes, const CaseTypes& types) {
  const Index count = sizes[0];
  const Index k = sizes[1];
  const Index experts = sizes[2];
  const Index outer = sizes[3];
  const Index inner = sizes[4];
  const auto prepare = [=](Device device) -> op::Trial {
    const auto gate_up = std::make_shared<Copies>(Shape{experts, outer, 2 * inner}, types, device);
    const auto down = std::make_shared<Copies>(Shape{experts, inner, outer}, types, device);
    const Operand tokens = Operand(Layout({count, outer}), tokens_on(device, types), 1).on(device);
    const Operand probs = Operand(Layout({count, k}), Format::f32, 1).on(device);
    const Operand out = Operand(tokens.view.layout, tokens.view.format, 0).on(device);
    const Array<Index> ids({count, k});
    for (Index i = 0; i < ids.size(); ++i) ids.data()[i] = i % experts;
    const Layer layer(gate_up->next(), down->next(), Activation::silu, device);
    const auto run = [=, choices = to_device(ids, device),
                      kept = std::pair(gate_up, down)](int threads) {
      layer.run(tokens.view, choices, probs.view, out.view, {.threads = threads});
    };
    const auto error = [=] {
      Sums exact(outer);
      for (Index j = 0; const double prob : probs.last_row()) {
        const Index expert = ids(count - 1, j++);
        Sums hidden = gate_up->host.applied_to(tokens.last_row(), expert, types.weights);
        for (Index i = 0; i < inner; ++i) hidden[i] = prob * silu(hidden[i]) * hidden[inner + i];
        hidden.resize(inner);
        std::ranges::transform(exact, down->host.applied_to(hidden, expert, types.weights),
                               exact.begin(), std::plus());
      }
      return out.error_of_last_row(exact);
    };
    return {gate_up->pack_ms + down->pack_ms, run, error, 2 * most_error(device, types)};
  };
  const Index experts_used = std::min(checked_product(count, k), experts);
  return {.label = {.kernel = "layer",
                    .batch = count,
                    .shape = {{count, outer}},
                    .dtype = storage_of(types)},
          .flops = 6 * elements_of({count, k, outer, inner}),
          .bytes = static_cast<double>(bytes_for(types.weights, 3 * experts_used * outer * inner)),
          .products_per_fma = products_per_fma(types.weights),
          .prepare = prepare};
}

}  // namespace twiddle::moe
