// A tile's first stage fused with a load, and its last with a store. That saves a short transform a
// fifth of its time. The bits are those of the separate passes.
#pragma once

#include "fft/cpu/runs.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {

/// Takes from `load(slot)` what it would have read from the tile. The callables of these two are
/// copied, so that no store can alias what they hold.
template <int kRadix, class T, class Load>
[[gnu::noinline]] void first_stage(Index length, T* tile, const Load& given) {
  const Load load = given;
  for (Index slot = 0; slot < length; slot += kRadix, tile += kRadix * kSlot<T>) {
    Points<Pack<T>, kRadix> points;
    unroll<kRadix>([&](auto j) TWIDDLE_INLINE_LAMBDA { points[j] = load(slot + j); });
    points = dft<kRadix, Pack<T>>(points);
    unroll<kRadix>([&](auto k)
                       TWIDDLE_INLINE_LAMBDA { store_slot(points[k], tile + k * kSlot<T>); });
  }
}

/// Calls `store(turn, aim(turn, slot), value)` where it would have written a slot of the tile.
/// `turn` counts the calls. A butterfly aims before it stores: where loads may not pass a store of
/// unknown address, as under Spectre's mitigations, a table read between stores halves the speed.
template <int kRadix, class T, class Aim, class Store>
[[gnu::noinline]] void last_stage(const StageTables<T>& stage, const T* tile, const Aim& given_aim,
                                  const Store& given_store) {
  const Aim aim = given_aim;
  const Store store = given_store;
  const Index butterflies = stage.stride;
  const Index untwiddled = stage.inner;
  const Root<T>* twiddles = stage.twiddles.data();
  const auto butterfly = [&](Index b, auto is_twiddled) TWIDDLE_INLINE_LAMBDA {
    constexpr bool kTwiddled = is_twiddled;
    Points<Pack<T>, kRadix> points;
    std::array<Index, kRadix> targets;
    unroll<kRadix>([&](auto j) TWIDDLE_INLINE_LAMBDA {
      points[j] = load_slot(tile + (b + j * butterflies) * kSlot<T>);
      if constexpr (kTwiddled && j > 0) points[j] = points[j] * broadcast(twiddles[j - 1]);
    });
    points = dft<kRadix, Pack<T>>(points);
    unroll<kRadix>([&](auto k) TWIDDLE_INLINE_LAMBDA {
      targets[k] = aim(b * kRadix + k, b + k * butterflies);
    });
    unroll<kRadix>([&](auto k)
                       TWIDDLE_INLINE_LAMBDA { store(b * kRadix + k, targets[k], points[k]); });
  };
  for (Index b = 0; b < untwiddled; ++b) butterfly(b, std::false_type());
  for (Index b = untwiddled; b < butterflies; ++b, twiddles += kRadix - 1)
    butterfly(b, std::true_type());
}

template <int kRadix, bool kInverse, class T>
void first_stage_from_runs(const Tables<T>& tables, const T* from, Index stride, T* tile) {
  first_stage<kRadix>(tables.schedule.length, tile,
                      [=, points = tables.point_in_slot.data()](Index slot) TWIDDLE_INLINE_LAMBDA {
                        ComplexPack<T> value = load_run(from + points[slot] * 2 * stride);
                        if constexpr (kInverse) value = swapped(value);
                        return value;
                      });
}

/// For a length with one prime, whose bins come out in order.
template <int kRadix, bool kInverse, class T>
void last_stage_to_runs(const StageTables<T>& stage, T scale, const T* tile, T* to, Index stride) {
  last_stage<kRadix>(
      stage, tile, [](Index /*turn*/, Index slot) TWIDDLE_INLINE_LAMBDA { return slot; },
      [=](Index /*turn*/, Index bin, ComplexPack<T> value) TWIDDLE_INLINE_LAMBDA {
        if constexpr (kInverse) value = scaled(swapped(value), Pack<T>::constant(scale));
        simd::store_interleaved(value.re, value.im, to + bin * 2 * stride);
      });
}

/// Transforms the runs that lie `stride` elements apart into `tile`. Returns false, having done
/// nothing, if this schedule cannot be fused.
template <class T>
TWIDDLE_INLINE bool transform_from_runs(const Tables<T>& tables, Direction direction, const T* from,
                                        Index stride, T* tile) {
  const Index radix = tables.stages.empty() ? 1 : tables.stages.front().radix;
  if (radix != 4 && radix != 8) return false;
  const auto stage =
      direction == Direction::forward
          ? (radix == 4 ? first_stage_from_runs<4, false, T> : first_stage_from_runs<8, false, T>)
          : (radix == 4 ? first_stage_from_runs<4, true, T> : first_stage_from_runs<8, true, T>);
  stage(tables, from, stride, tile);
  if (tables.schedule.length > radix) run_stages(tables, tile, 1, 0);
  return true;
}

/// The same from `tile` into runs.
template <class T>
TWIDDLE_INLINE bool transform_to_runs(const Tables<T>& tables, Scaling<T> scaling, T* tile, T* to,
                                      Index stride) {
  const Index radix = tables.stages.empty() ? 1 : tables.stages.back().radix;
  const bool is_forward = scaling.direction == Direction::forward;
  if ((radix != 4 && radix != 8) || (is_forward && scaling.scale != 1)) return false;
  if (tables.schedule.length > radix) run_stages(tables, tile, 0, 1);
  const auto stage =
      is_forward ? (radix == 4 ? last_stage_to_runs<4, false, T> : last_stage_to_runs<8, false, T>)
                 : (radix == 4 ? last_stage_to_runs<4, true, T> : last_stage_to_runs<8, true, T>);
  stage(tables.stages.back(), scaling.scale, tile, to, stride);
  return true;
}

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
