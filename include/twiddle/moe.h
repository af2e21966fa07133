// Mixture-of-experts kernels. They run on the CPU.
//
// T counts tokens and E experts, K is a product's depth and N its width, and each token chooses k
// experts. Views may have any strides and element types in any mix, and no output may overlap an
// input. Sums are float32.
#pragma once

#include <string>

#include "twiddle/moe_types.h"

namespace twiddle::moe {

/// `gelu` is the exact one, with erf.
enum class Activation { none, relu, silu, gelu, gelu_tanh };
Activation parse_activation(std::string_view name);

/// `bf16` allows float32 tokens to round to bfloat16, for matrix hardware. The CPU never does.
enum class Compute { f32, bf16 };

struct GemmOptions {
  Activation activation = Activation::none;
  std::optional<Floats> bias = std::nullopt;  ///< [E, N], or [N] for `matmul`.
  Compute compute = Compute::f32;
};

/// out[r] = activation(tokens[r] weights[e] + bias[e]), for offsets[e] <= r < offsets[e + 1].
///
/// `tokens` is [T, K], `weights` [E, K, N], `offsets` [E + 1] and `out` [T, N]. Offsets start at 0,
/// never fall, and end at or before T; the rows past the last are set to zero. An empty expert's
/// weights are not read.
///
/// The relative L2 error is at most 2e-6 into float32, 5e-4 into float16, 4e-3 into bfloat16 and
/// 1e-2 with quantised weights. With packed weights, a row has the same bits in any batch.
void grouped_gemm(const Floats& tokens, const Weights& weights, const Integers& offsets,
                  const MutableFloats& out, const GemmOptions& gemm = {},
                  const RunOptions& options = {});

/// The case of one expert: `a` is [T, K] and `b` is [K, N].
void matmul(const Floats& a, const Weights& b, const MutableFloats& out,
            const GemmOptions& gemm = {}, const RunOptions& options = {});

/// For those two: under 1 MB for each thread, and 16 bytes for each expert.
Index gemm_workspace_bytes(Index experts, int threads = 0);

enum class Scoring { softmax, sigmoid };

struct Router {
  Scoring scoring = Scoring::softmax;
  bool renormalize = true;  ///< Divides a token's k scores by their sum, unless that is zero.
  std::optional<Floats> bias = std::nullopt;  ///< [E]. It moves the choice, but not `probs`.
  /// The experts are cut into equal groups, and each scores the sum of its best two. Only those in
  /// the `top_groups` best may be chosen.
  Index groups = 1;
  Index top_groups = 1;
  float scale = 1;  ///< Multiplies `probs` last.
};

/// From `logits` [T, E], each token's best experts and their weights: `ids` and `probs` are [T, k].
/// The best comes first, a lower index wins a tie, and a NaN score loses to any number.
void route(const Floats& logits, const View<std::int32_t>& ids, const View<float>& probs,
           const Router& router = {}, const RunOptions& options = {});

/// A stable sort by expert. `tokens` is [T, K] and `ids` [T, k]. Row r of `rows` [T k, K] is token
/// t for its choice j, where order[r] = t k + j. `offsets` is [E + 1], and choices that name no
/// expert come after the last.
void permute(const Floats& tokens, const Integers& ids, const MutableFloats& rows,
             const View<std::int32_t>& offsets, const View<std::int32_t>& order,
             const RunOptions& options = {});

/// out[t] = the sum over j of probs[t, j] rows[r], where order[r] = t k + j. It adds in order of j.
void unpermute(const Floats& rows, const Integers& order, const Floats& probs,
               const MutableFloats& out, const RunOptions& options = {});

/// A layer of gated experts: `gate_up` is [E, H, 2 I] with the gate first, and `down` is [E, I, H].
/// It refers to plain weights, so they must outlive it. Any number of threads may run it at once.
class Layer {
 public:
  Layer(Weights gate_up, Weights down, Activation activation = Activation::silu,
        const DevicePreference& device = Device::cpu());

  /// out[t] = the sum over j of probs[t, j] (activation(x gate) * (x up)) down, with x = tokens[t]
  /// and the weights of expert ids[t, j]. An id that names no expert adds nothing. `tokens` and
  /// `out` are [T, H]. The error is at most twice that of `grouped_gemm`.
  void run(const Floats& tokens, const Integers& ids, const Floats& probs, const MutableFloats& out,
           const RunOptions& options = {}) const;

  template <FloatElement T>
  Array<std::remove_const_t<T>> operator()(const View<T>& tokens, const Integers& ids,
                                           const Floats& probs,
                                           const RunOptions& options = {}) const {
    Array<std::remove_const_t<T>> out(tokens.shape());
    run(tokens, ids, probs, out, options);
    return out;
  }

  /// For `ids` of this shape, or with fewer tokens.
  Index workspace_bytes(const Shape& ids, int threads = 0) const;

  Device device() const { return device_; }
  /// Why the layer is on `device()`.
  const std::string& placement() const { return placement_; }
  /// The tiles and the methods, for people to read.
  std::string schedule() const;

 private:
  Weights gate_up_;
  Weights down_;
  Activation activation_;
  Device device_;
  std::string placement_;
};

}  // namespace twiddle::moe
