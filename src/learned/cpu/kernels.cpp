// A butterfly at a time, so that time falls with every one that is pruned. Compiled once per
// instruction set.
#include "learned/cpu/kernels.h"

#include <span>

#include "fft/cpu/tile.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::learned::inline TWIDDLE_TARGET {
namespace {

using Floats = simd::Pack<float>;
using Point = fft::ComplexPack<float>;
using Butterfly = TileProgram::Butterfly;
constexpr Index kLanes = Floats::kLanes;

template <class T>
TWIDDLE_INLINE T* at(T* memory, TileProgram::Offset offset) {
  return memory + 2 * Index{offset};
}

/// Takes the next `count` items from a list.
template <class T>
TWIDDLE_INLINE std::span<const T> take(const T*& next, int count) {
  next += count;
  return {next - count, next};
}

/// u + wv.
TWIDDLE_INLINE Point sum(const Point& u, const Butterfly& butterfly, const Point& v) {
  const Floats re = Floats::constant(butterfly.re);
  const Floats im = Floats::constant(butterfly.im);
  return {neg_mul_add(im, v.im, mul_add(re, v.re, u.re)),
          mul_add(im, v.re, mul_add(re, v.im, u.im))};
}

void run_butterflies(const TileProgram& program, const float* samples, float* tile) {
  const Floats zero = Floats::constant(0);
  const Floats two = Floats::constant(2);
  const TileProgram::Copy* copies = program.copies.data();
  const Butterfly* butterflies = program.butterflies.data();
  for (const TileProgram::Step step : program.steps) {
    for (const TileProgram::Copy copy : take(copies, step.copies))
      fft::store_slot<float>({Floats::load(at(samples, copy.sample)), zero}, at(tile, copy.slot));

    for (const Butterfly& start : take(butterflies, step.starts)) {
      const Floats u = Floats::load(at(samples, start.u));
      const Floats v = Floats::load(at(samples, start.v));
      const Floats re = Floats::constant(start.re);
      const Floats im = Floats::constant(start.im) * v;
      fft::store_slot<float>({mul_add(re, v, u), im}, at(tile, start.p));
      fft::store_slot<float>({neg_mul_add(re, v, u), -im}, at(tile, start.q));
    }

#pragma GCC unroll 2
    for (const Butterfly& whole : take(butterflies, step.wholes)) {
      float* const p = at(tile, whole.p);
      float* const q = at(tile, whole.q);
      const Point u = fft::load_slot(p);
      const Point upper = sum(u, whole, fft::load_slot(q));
      fft::store_slot(upper, p);
      // u - wv is 2u - (u + wv), which makes six FMAs in all.
      fft::store_slot<float>({mul_sub(two, u.re, upper.re), mul_sub(two, u.im, upper.im)}, q);
    }

    for (const Butterfly& half : take(butterflies, step.halves)) {
      fft::store_slot(sum(fft::load_slot(at(tile, half.u)), half, fft::load_slot(at(tile, half.v))),
                      at(tile, half.p));
    }
  }
}

void apply_gains(const TileProgram& program, float* tile) {
  for (const TileProgram::Gain& gain : program.gains) {
    float* const slot = at(tile, gain.slot);
    const auto corrected = [&](int part) TWIDDLE_INLINE_LAMBDA {
      return mul_add(Floats::constant(gain.weights[part]), Floats::load(slot + part * kLanes),
                     Floats::constant(gain.bias[part]));
    };
    fft::store_slot<float>({corrected(0), corrected(1)}, slot);
  }
  for (const TileProgram::Gain& gain : program.constants) {
    fft::store_slot<float>({Floats::constant(gain.bias[0]), Floats::constant(gain.bias[1])},
                           at(tile, gain.slot));
  }
}

void apply_band(const TileProgram& program, const float* tile, float* out) {
  constexpr int kRows = TileProgram::kRows;
  const TileProgram::Tap* taps = program.taps.data();
  for (const TileProgram::Block& block : program.blocks) {
    std::array<Floats, kRows> sums;
    unroll<kRows>([&](auto i) TWIDDLE_INLINE_LAMBDA { sums[i] = Floats::constant(block.bias[i]); });
    for (const TileProgram::Tap& tap : take(taps, block.taps)) {
      const Floats input = Floats::load(tile + tap.input);
      unroll<kRows>([&](auto i) TWIDDLE_INLINE_LAMBDA {
        sums[i] = mul_add(Floats::constant(tap.weights[i]), input, sums[i]);
      });
    }
    unroll<kRows>([&](auto i) TWIDDLE_INLINE_LAMBDA { sums[i].store(out + i * kLanes); });
    out += kRows * kLanes;
  }
}

void run(const TileProgram& program, const float* samples, float* tile, float* corrected) {
  run_butterflies(program, samples, tile);
  apply_gains(program, tile);
  apply_band(program, tile, corrected);
}

}  // namespace
}  // namespace twiddle::learned::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END

template <>
twiddle::learned::Kernels
twiddle::simd::kernels_for<twiddle::learned::Kernels, twiddle::simd::kIsa>() {
  return {.lanes = learned::kLanes, .run = learned::run};
}
