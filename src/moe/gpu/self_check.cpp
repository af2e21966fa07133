
#include <map>
#include <mutex>
#include <random>

#include <fmt/format.h>

#include "moe/format.h"
#include "moe/gpu/choice.h"

namespace twiddle::moe {
namespace {

/// Each ends in a ragged tile, and the depth goes around the ring of stages.
struct Case {
  explicit Case(const Tiling& tiling)
      : rows(tiling.rows - 3),
        columns(tiling.columns - 8),
        depth(tiling.depth * tiling.stages + 8) {}

  Index rows;
  Index columns;
  Index depth;
};

/// Small integers, whose sums are exact in any order.
template <class T>
Array<T> small_integers(const Shape& shape, std::minstd_rand& random, Device device) {
  const Array<T> values(shape);
  std::generate_n(values.data(), values.size(),
                  [&] { return T(static_cast<float>(random() % 7) - 3); });
  return to_device(values, device);
}

template <class T>
bool agrees(Device device, const Variant& wanted) {
  const auto [rows, columns, depth] = Case(wanted.tiling);
  std::minstd_rand
      random;  // NOLINT(bugprone-random-generator-seed): the case is meant to be fixed.
  const Array<T> tokens = small_integers<T>({rows, depth}, random, device);
  const Array<T> weights = small_integers<T>({1, depth, columns}, random, device);
  const Strides strides = wanted.weights_run_along_depth ? Strides{0, 1, depth} : weights.strides();
  const Array<float> out({rows, columns}, device);
  const Product product{.tokens = tokens,
                        .weights = View<T>(weights.data(), weights.shape(), strides, device),
                        .offsets = std::nullopt,
                        .bias = std::nullopt,
                        .out = out,
                        .may_round = true};
  const auto result = [&](const Variant& variant) {
    gpu::Staging staging(device, {});
    launch(product, variant, staging, {});
    return to_device(out, Device::cpu());
  };
  Variant variant = untiled_variant(product);
  variant.tiling = wanted.tiling;
  const Array<float> fast = result(variant);
  return std::equal(fast.data(), fast.data() + fast.size(),
                    result(candidates(product, Method::fma)[0]).data());
}

}  // namespace

bool tensor_cores_work(Device device, const Variant& variant) {
  static std::mutex mutex;
  static std::map<std::tuple<int, Format, Tiling, bool>, bool> verdicts;
  const std::scoped_lock lock(mutex);
  const std::tuple key(device.index, variant.weights, variant.tiling,
                       variant.weights_run_along_depth);
  if (const auto known = verdicts.find(key); known != verdicts.end()) return known->second;
  const bool works = variant.weights == Format::f16 ? agrees<Float16>(device, variant)
                                                    : agrees<BFloat16>(device, variant);
  if (!works) {
    fmt::print(stderr,
               "twiddle: warning: the {} tensor-core kernel failed its check on {}; using the "
               "slower plain one\n",
               to_string(variant.weights), to_string(device));
  }
  return verdicts[key] = works;
}

}  // namespace twiddle::moe
