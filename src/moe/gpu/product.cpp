#include "moe/gpu/product.h"

#include "core/check.h"
#include "core/integer.h"
#include "gpu/box.h"
#include "moe/format.h"

namespace twiddle::moe {
namespace {

/// What one launch covers.
struct Part {
  Range rows;
  Range experts;
  Range depth;
  Range columns;
};

class Launcher {
 public:
  Launcher(const Product& product, const Variant& variant, Stream stream)
      : product_(product),
        variant_(variant),
        stream_(stream),
        runtime_(gpu::runtime_for(product.out.device)),
        program_(program_of(variant, product.out.device)),
        all_{{0, product.out.layout.shape()[0]},
             {0, product.weights.layout.shape()[0]},
             {0, product.tokens.layout.shape()[1]},
             {0, product.out.layout.shape()[1]}} {}

  /// CUDA's kernels index in 64 bits, so they need no cutting.
  void run(gpu::Staging& staging) {
    if (variant_.language == DeviceKind::cuda) return launch(all_);
    const Index most = runtime_.limits().binding_bytes;
    const Range one_expert{0, std::min<Index>(all_.experts.end, 1)};
    const bool may_cut_depth =
        all_.depth.end > most_terms() ||
        span_of(weights_of({{}, one_expert, all_.depth, all_.columns}, product_.weights)) > most;
    carried_row_bytes_ = may_cut_depth ? 2 * all_.columns.end * Index{sizeof(float)} : 0;

    Index rows = all_.rows.end;
    for (; rows > 1; rows = ceil_div(rows, 2)) {
      const Part part{{0, rows}, all_.experts, all_.depth, all_.columns};
      if (std::max({span_of(out_of(part)), product_.choices > 0 ? 0 : span_of(tokens_of(part)),
                    rows * carried_row_bytes_}) <= most)
        break;
    }
    if (may_cut_depth) carried_ = staging.temporary(rows * carried_row_bytes_);
    for (Index first = 0; first < all_.rows.end; first += rows)
      cut({{first, std::min(first + rows, all_.rows.end)}, all_.experts, all_.depth, all_.columns});
  }

 private:
  /// A thread goes round fewer than eight loops for each term.
  Index most_terms() const { return runtime_.limits().loop_rounds / 8; }

  static Index span_of(const UntypedView& view) {
    const gpu::Binding memory = gpu::memory_of(view);
    return memory.end - memory.begin;
  }

  UntypedView tokens_of(const Part& part) const {
    return slice(
        product_.choices > 0 ? UntypedView(product_.tokens) : slice(product_.tokens, 0, part.rows),
        1, part.depth);
  }
  UntypedView out_of(const Part& part) const {
    return slice(slice(product_.out, 0, part.rows), 1, part.columns);
  }
  static UntypedView weights_of(const Part& part, const Floats& all) {
    const UntypedView columns = slice(slice(all, 0, part.experts), 2, part.columns);
    return is_quantized(all.format) ? columns : slice(columns, 1, part.depth);
  }

  /// Halves the depth until it is short enough, and then the weights' widest axis until they fit.
  /// The depth goes in order.
  void cut(const Part& part) const {
    const UntypedView weights = weights_of(part, product_.weights);
    const bool has_blocks = is_quantized(variant_.weights);
    const bool is_too_deep = part.depth.size() > most_terms();
    if (!is_too_deep && span_of(weights) <= runtime_.limits().binding_bytes) return launch(part);
    constexpr std::array kAxes = {&Part::experts, &Part::depth, &Part::columns};
    const auto reach = [&](int axis) {
      const bool is_allowed = axis != 1 || (carried_ != nullptr && !has_blocks);
      return is_allowed
                 ? (weights.layout.shape()[axis] - 1) * std::abs(weights.layout.strides()[axis])
                 : 0;
    };
    const auto axis = is_too_deep ? &Part::depth : kAxes[std::ranges::max({0, 1, 2}, {}, reach)];
    const Range whole = part.*axis;
    const Index unit = is_too_deep ? 4 : 1;  // A word of levels.
    const Index middle = whole.begin + whole.size() / 2 / unit * unit;
    for (const Range half : {Range{whole.begin, middle}, Range{middle, whole.end}}) {
      Part smaller = part;
      smaller.*axis = half;
      cut(smaller);
    }
  }

  void launch(const Part& part) const {
    const bool is_cuda = variant_.language == DeviceKind::cuda;
    const auto bind = [&](std::string_view name, const UntypedView& view) {
      return is_cuda ? gpu::memory_of(view) : gpu::whole(name, view, runtime_.limits());
    };
    const auto& [tokens, weights, up, offsets, bias, out, activation, glu, reads_gate, may_round,
                 choices, order] = product_;
    const Index rows = part.rows.size();
    const Index slots = std::min(rows, rows / variant_.tiling.rows + part.experts.size() + 1);
    const Index groups = slots * ceil_div(part.columns.size(), variant_.out_columns());
    require_in_range("the number of tiles", groups, 1, kMostRows);

    const gpu::Binding none;
    gpu::Arguments arguments = {
        {"tokens", bind("tokens", tokens_of(part))},
        {"order", choices > 0
                      ? gpu::Binding(reinterpret_cast<const std::byte*>(order + part.rows.begin), 0,
                                     4 * rows)
                      : none},
        {"weights", bind("weights", weights_of(part, weights))},
        {"up", up ? bind("weights", weights_of(part, *up)) : none},
        {"bias_up_stride", up && bias ? bias->layout.strides()[2] : 0},
        {"offsets",
         offsets ? bind("offsets", slice(*offsets, 0, {part.experts.begin, part.experts.end + 1}))
                 : none},
        {"bias", bias ? bind("bias", slice(slice(*bias, 0, part.experts), 1, part.columns)) : none},
        {"out", bind("out", out_of(part))},
        {"rows", rows},
        {"experts", part.experts.size()},
        {"depth", part.depth.size()},
        {"columns", part.columns.size()},
        {"choices", choices},
        {"offset_bytes", offsets ? offsets->element_bytes : 0},
        {"has_bias", bias.has_value()},
        {"has_slot_per_row", slots == rows}};
    add_strides(arguments, &tokens, {"token_stride", "token_depth_stride"});
    add_strides(arguments, &weights, {"expert_stride", "depth_stride", "column_stride"});
    add_strides(arguments, offsets ? &*offsets : nullptr, {"offset_stride"});
    add_strides(arguments, bias ? &*bias : nullptr, {"bias_expert_stride", "bias_column_stride"});
    add_strides(arguments, &out, {"out_row_stride", "out_column_stride"});
    if (!is_cuda) {
      const Index skipped_bytes =
          carried_ != nullptr ? 2 * part.columns.begin * Index{sizeof(float)} : 0;
      arguments.add({{"carried", gpu::Binding(carried_ + skipped_bytes, 0,
                                              rows * carried_row_bytes_ - skipped_bytes)},
                     {"rows_before", part.rows.begin},
                     {"terms_before", part.depth.begin},
                     {"has_last_expert", part.experts.end == all_.experts.end},
                     {"continues", part.depth.begin > 0},
                     {"is_unfinished", part.depth.end < all_.depth.end},
                     {"carried_row_stride", carried_row_bytes_ / 4}});
    }
    program_.launch(groups, arguments, stream_);
  }

  const Product& product_;
  const Variant& variant_;
  Stream stream_;
  gpu::Runtime& runtime_;
  const gpu::Program& program_;
  Part all_;
  /// Two sums for each result, between the launches that share its depth.
  std::byte* carried_ = nullptr;
  Index carried_row_bytes_ = 0;
};

}  // namespace

bool is_aligned(const Floats& view, int axis) {
  bool all = reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0;
  for (int other = 0; other < view.layout.rank(); ++other) {
    const Index stride = view.layout.strides()[other];
    all = all && (other == axis
                      ? stride == 1
                      : view.layout.shape()[other] == 1 || stride * view.element_bytes % 16 == 0);
  }
  return all;
}

bool runs_along_depth(const Floats& weights) {
  const Layout& layout = weights.layout;
  return layout.shape()[2] == 1 || std::abs(layout.strides()[1]) < std::abs(layout.strides()[2]);
}

Variant untiled_variant(const Product& product) {
  const int axis = runs_along_depth(product.weights) ? 1 : 2;
  return {.language = product.out.device.kind,
          .tokens = product.tokens.format,
          .weights = product.weights.format,
          .bias = product.bias ? product.bias->format : Format::f32,
          .out = product.out.format,
          .activation = product.activation,
          .glu = product.glu,
          .is_gated = product.up.has_value(),
          .reads_gate = product.reads_gate,
          .weights_run_along_depth = axis == 1,
          .tokens_are_aligned = product.tokens.element_bytes == 2 && is_aligned(product.tokens, 1),
          .weights_are_aligned =
              is_aligned(product.weights, axis) && (!product.up || is_aligned(*product.up, axis))};
}

void add_strides(gpu::Arguments& arguments, const UntypedView* view,
                 std::initializer_list<const char*> names) {
  for (int axis = 0; const char* name : names)
    arguments.add({{name, view != nullptr ? view->layout.strides()[axis++] : 0}});
}

void add_bias(gpu::Arguments& arguments, const Product& product) {
  const std::optional<Floats>& bias = product.bias;
  arguments.add({{"bias", bias ? gpu::memory_of(*bias) : gpu::Binding()},
                 {"bias_up_stride", product.up && bias ? bias->layout.strides()[2] : 0}});
  add_strides(arguments, bias ? &*bias : nullptr, {"bias_expert_stride", "bias_column_stride"});
}

const gpu::Program& program_of(const Variant& variant, Device device) {
  return gpu::runtime_for(device).compile_once(to_string(variant),
                                               [&] { return make_gemm_kernel(variant); });
}

void launch(const Product& product, const Variant& variant, gpu::Staging& staging, Stream stream) {
  if (product.out.layout.size() == 0) return;
  for (const Index extent : product.weights.layout.shape())
    require_in_range("each extent of weights", extent, 0, gpu::kMostItems);
  require_in_range("K", product.tokens.layout.shape()[1], 0, gpu::kMostItems);
  require_in_range("the number of rows", product.out.layout.shape()[0], 0, gpu::kMostItems);
  Launcher(product, variant, stream).run(staging);
}

}  // namespace twiddle::moe
