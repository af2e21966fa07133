#include "moe/gpu/choice.h"

#include <bit>
#include <map>

#include <fmt/format.h>

#include "core/mutex.h"
#include "moe/format.h"

namespace twiddle::moe {
namespace {

constinit thread_local bool times_tilings = false;
constinit Guarded<std::map<std::string, Tiling>> quickest;

Method method_for(const Product& product, Method best, const gpu::Limits& limits) {
  if (best == Method::fma || !product.may_round || !limits.has_tensor_cores ||
      !suit_tensor_cores(product.tokens.format, product.weights.format))
    return Method::fma;
  return Method::mma;
}

std::string key_of(const Product& product) {
  return fmt::format("{} {} {} {} {}", to_string(product.out.device),
                     to_string(untiled_variant(product)), to_string(product.weights.layout.shape()),
                     product.may_round,
                     std::bit_width(static_cast<std::uint64_t>(product.out.layout.shape()[0])));
}

std::optional<Tiling> remembered(const Product& product) {
  return quickest.with([&](const auto& known) -> std::optional<Tiling> {
    const auto found = known.empty() ? known.end() : known.find(key_of(product));
    return found == known.end() ? std::nullopt : std::optional(found->second);
  });
}

bool is_sound(const Variant& variant, Device device) {
  return !variant.tiling.uses_tensor_cores() || tensor_cores_work(device, variant);
}

void time_candidates(const Product& product, gpu::Staging& staging, Stream stream) {
  constexpr int kRounds = 5;
  gpu::Runtime& runtime = gpu::runtime_for(product.out.device);
  runtime.synchronize(stream);
  std::map<double, Tiling> by_time;
  for (const Variant& variant : candidates(product, choose_variant(product).tiling.method)) {
    if (!is_sound(variant, product.out.device)) continue;
    launch(product, variant, staging, {});
    for (int round = 0; round < kRounds; ++round)
      by_time.emplace(runtime.time_ms([&] { launch(product, variant, staging, {}); }),
                      variant.tiling);
  }
  quickest.with([&](auto& known) { known[key_of(product)] = by_time.begin()->second; });
}

}  // namespace

std::vector<Variant> candidates(const Product& product, Method best) {
  const gpu::Limits limits = gpu::runtime_for(product.out.device).limits();
  const Method method = method_for(product, best, limits);
  const Variant variant = untiled_variant(product);
  const ProductSize size{product.out.layout.shape()[0], product.weights.layout.shape()[0],
                         product.tokens.layout.shape()[1],
                         product.out.layout.shape()[1] * (variant.is_gated ? 2 : 1),
                         static_cast<double>(bytes_for(variant.weights, 256)) / 256};
  std::vector<Tiling> tilings = tilings_of(
      method, variant.language, variant.tokens_are_aligned && variant.weights_are_aligned, limits);
  std::ranges::sort(tilings, {}, [&](const Tiling& tiling) {
    return std::pair(estimate_cycles(tiling, size, limits), tiling);
  });
  std::vector<Variant> variants(tilings.size(), variant);
  for (std::size_t i = 0; i < tilings.size(); ++i) variants[i].tiling = tilings[i];
  return variants;
}

Variant choose_variant(const Product& product) {
  const std::optional<Tiling> timed = remembered(product);
  const std::vector<Variant> all = candidates(product);
  const auto known = std::ranges::find(all, timed.value_or(Tiling()), &Variant::tiling);
  const Variant& variant = known != all.end() ? *known : all[0];
  return is_sound(variant, product.out.device) ? variant : candidates(product, Method::fma)[0];
}

void run_product(const Product& product, gpu::Staging& staging, Stream stream) {
  if (product.out.layout.size() == 0) return;
  // One that reads its result cannot be run twice.
  if (times_tilings && !product.reads_gate && !remembered(product))
    time_candidates(product, staging, stream);
  launch(product, choose_variant(product), staging, stream);
}

void with_timed_tilings(FunctionRef<void()> work) {
  const struct Restorer {
    bool before = std::exchange(times_tilings, true);
    ~Restorer() { times_tilings = before; }
  } restorer;
  work();
}

}  // namespace twiddle::moe
