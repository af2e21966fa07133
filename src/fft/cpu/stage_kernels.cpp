// The passes of a tile's transform. Compiled once per instruction set.
#include <span>

#include "fft/cpu/tile.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {
namespace {

/// Decimation in time multiplies by the twiddles before a butterfly, and its transpose after.
enum class Twiddling { none, before, after };

/// One butterfly over the slots `first`, `first + step`, and so on.
template <int kRadix, Twiddling kTwiddling, class T>
TWIDDLE_INLINE void butterfly(T* first, Index step, const Root<T>* twiddles) {
  Points<Pack<T>, kRadix> points;
  unroll<kRadix>([&](auto j) TWIDDLE_INLINE_LAMBDA {
    points[j] = load_slot(first + j * step);
    if constexpr (kTwiddling == Twiddling::before && j > 0)
      points[j] = points[j] * broadcast(twiddles[j - 1]);
  });
  points = dft<kRadix, Pack<T>>(points);
  unroll<kRadix>([&](auto k) TWIDDLE_INLINE_LAMBDA {
    if constexpr (kTwiddling == Twiddling::after && k > 0)
      points[k] = points[k] * broadcast(twiddles[k - 1]);
    store_slot(points[k], first + k * step);
  });
}

template <int kRadix, Twiddling kTwiddling, class T>
[[gnu::noinline]] void unrolled_stage(const StageTables<T>& stage, T* tile, T* end) {
  const Index step = stage.stride * kSlot<T>;
  const Index untwiddled = stage.inner * kSlot<T>;
  const Root<T>* const first_twiddles = stage.twiddles.data();
  for (T* block = tile; block < end; block += kRadix * step) {
    T* slot = block;
    for (; slot < block + untwiddled; slot += kSlot<T>) {
      butterfly<kRadix, Twiddling::none>(slot, step, first_twiddles);
    }
    for (const Root<T>* twiddles = first_twiddles; slot < block + step; slot += kSlot<T>) {
      butterfly<kRadix, kTwiddling>(slot, step, twiddles);
      twiddles += kRadix - 1;
    }
  }
}

/// `odd_prime_dft` as loops, for a prime known only at run time. `work` has `radix` slots.
template <class T>
void direct_butterfly(const StageTables<T>& stage, T* first, const Root<T>* twiddles, T* work) {
  const Index radix = stage.radix;
  const Index step = stage.stride * kSlot<T>;
  const auto point = [&](Index j) TWIDDLE_INLINE_LAMBDA {
    ComplexPack<T> value = load_slot(first + j * step);
    if (twiddles != nullptr) value = value * broadcast(twiddles[j - 1]);
    return value;
  };
  const ComplexPack<T> origin = load_slot(first);
  ComplexPack<T> total = origin;
  for (Index j = 1; j <= radix / 2; ++j) {
    const ComplexPack<T> low = point(j);
    const ComplexPack<T> high = point(radix - j);
    store_slot(low + high, work + (2 * j - 1) * kSlot<T>);
    store_slot(low - high, work + 2 * j * kSlot<T>);
    total = total + (low + high);
  }
  store_slot(total, first);

  for (Index k = 1; k <= radix / 2; ++k) {
    ComplexPack<T> even = origin;
    ComplexPack<T> odd{Pack<T>::constant(0), Pack<T>::constant(0)};
    for (Index j = 1, turn = k; j <= radix / 2; ++j, turn += turn + k < radix ? k : k - radix) {
      const ComplexPack<T> root = broadcast(stage.roots[turn]);
      even = mul_add(root.re, load_slot(work + (2 * j - 1) * kSlot<T>), even);
      odd = mul_add(root.im, load_slot(work + 2 * j * kSlot<T>), odd);
    }
    store_slot<T>({even.re - odd.im, even.im + odd.re}, first + k * step);
    store_slot<T>({even.re + odd.im, even.im - odd.re}, first + (radix - k) * step);
  }
}

/// The convolution, in the inner tile at `work`. Both transforms go forward, which leaves it
/// reversed, just as the bins want it.
template <class T>
void rader_convolution(const RaderTables<T>& rader, T* origin, T* work) {
  const Tables<T>& inner = rader.inner;
  const Index length = inner.schedule.length;
  for (Index q = std::ssize(rader.powers); q < length; ++q)
    store_slot<T>({Pack<T>::constant(0), Pack<T>::constant(0)},
                  work + rader.point_slot(q) * kSlot<T>);
  run_transposed_stages(inner, work);
  const ComplexPack<T> sum = load_slot(work);
  const Root<T>* const response = rader.response.data();
  for (Index slot = 0; slot < length; ++slot)
    store_slot(load_slot(work + slot * kSlot<T>) * broadcast(response[slot]),
               work + slot * kSlot<T>);
  store_slot(load_slot(work) + load_slot(origin), work);
  store_slot(load_slot(origin) + sum, origin);
  run_stages(inner, work);
}

template <class T>
void rader_butterfly(const StageTables<T>& stage, T* first, const Root<T>* twiddles, T* work) {
  const RaderTables<T>& rader = *stage.rader;
  const Index step = stage.stride * kSlot<T>;
  const Index period = stage.radix - 1;
  const Index* const powers = rader.powers.data();
  for (Index q = 0; q < period; ++q) {
    ComplexPack<T> value = load_slot(first + powers[q] * step);
    if (twiddles != nullptr) value = value * broadcast(twiddles[powers[q] - 1]);
    store_slot(value, work + rader.point_slot(q) * kSlot<T>);
  }
  rader_convolution(rader, first, work);
  for (Index q = 0; q < period; ++q)
    store_slot(load_slot(work + rader.bin_slot(q) * kSlot<T>), first + powers[q] * step);
}

/// The slots from `work` on are for the butterflies to work in.
template <Twiddling kTwiddling, class T>
void prime_stage(const StageTables<T>& stage, T* tile, T* end, T* work) {
  const Index step = stage.stride * kSlot<T>;
  for (T* block = tile; block < end; block += stage.radix * step) {
    for (Index b = 0; b < stage.stride; ++b) {
      T* const first = block + b * kSlot<T>;
      const Root<T>* twiddles =
          b < stage.inner ? nullptr : &stage.twiddles[(b - stage.inner) * (stage.radix - 1)];
      constexpr bool kIsBefore = kTwiddling == Twiddling::before;
      (stage.rader ? rader_butterfly<T>
                   : direct_butterfly<T>)(stage, first, kIsBefore ? twiddles : nullptr, work);
      for (Index k = 1; !kIsBefore && twiddles != nullptr && k < stage.radix; ++k)
        store_slot(load_slot(first + k * step) * broadcast(twiddles[k - 1]), first + k * step);
    }
  }
}

template <Twiddling kTwiddling, class T>
TWIDDLE_INLINE void run_stage(const StageTables<T>& stage, T* tile, T* end, T* work) {
  if (stage.radix > kUnrolledRadices.back()) prime_stage<kTwiddling>(stage, tile, end, work);
  unroll<kUnrolledRadices.size()>([&](auto i) TWIDDLE_INLINE_LAMBDA {
    if (stage.radix == kUnrolledRadices[i])
      unrolled_stage<kUnrolledRadices[i], kTwiddling>(stage, tile, end);
  });
}

/// The early stages join only near neighbours. So a tile that outgrows the first cache goes through
/// all of those a chunk at a time.
template <class T>
struct Chunks {
  TWIDDLE_INLINE Chunks(std::span<const StageTables<T>> stages, Index length)
      : near(stages), size(length * kSlot<T>) {
    constexpr Index kCachedSlots = (16 << 10) / (kSlot<T> * sizeof(T));
    if (length <= 2 * kCachedSlots) return;
    const auto span_of = [](const Stage& stage) { return stage.radix * stage.stride; };
    while (!near.empty() && span_of(near.back()) > kCachedSlots) near = near.first(near.size() - 1);
    if (!near.empty()) size = kCachedSlots / span_of(near.back()) * span_of(near.back()) * kSlot<T>;
    far = stages.subspan(near.size());
  }

  std::span<const StageTables<T>> near;
  std::span<const StageTables<T>> far;
  Index size;  ///< In scalars.
};

}  // namespace

template <class T>
void run_stages(const Tables<T>& tables, T* tile, int skip_first, int skip_last) {
  T* const end = tile + tables.schedule.length * kSlot<T>;
  const std::span stages(tables.stages.begin() + skip_first, tables.stages.end() - skip_last);
  // A prime's tables have led its points into the convolution.
  if (tables.stages.size() == 1 && !stages.empty() && stages[0].rader)
    return rader_convolution(*stages[0].rader, tile, end);
  const Chunks<T> chunks(stages, tables.schedule.length);
  for (T* chunk = tile; chunk < end; chunk += chunks.size) {
    for (const StageTables<T>& stage : chunks.near)
      run_stage<Twiddling::before>(stage, chunk, std::min(chunk + chunks.size, end), end);
  }
  for (const StageTables<T>& stage : chunks.far)
    run_stage<Twiddling::before>(stage, tile, end, end);
}

template <class T>
void run_transposed_stages(const Tables<T>& tables, T* tile) {
  T* const end = tile + tables.schedule.length * kSlot<T>;
  const Chunks<T> chunks(tables.stages, tables.schedule.length);
  for (auto stage = chunks.far.rbegin(); stage != chunks.far.rend(); ++stage)
    run_stage<Twiddling::after>(*stage, tile, end, end);
  for (T* chunk = tile; chunk < end; chunk += chunks.size) {
    for (auto stage = chunks.near.rbegin(); stage != chunks.near.rend(); ++stage)
      run_stage<Twiddling::after>(*stage, chunk, std::min(chunk + chunks.size, end), end);
  }
}

template void run_stages(const Tables<float>&, float*, int, int);
template void run_stages(const Tables<double>&, double*, int, int);
template void run_transposed_stages(const Tables<float>&, float*);
template void run_transposed_stages(const Tables<double>&, double*);

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
