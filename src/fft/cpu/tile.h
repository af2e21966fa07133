// The CPU's FFT engine: one transform in each SIMD lane, over a tile that stays in cache.
//
// A kernel puts its points into a tile, calls `transform`, and takes the bins out. Whatever it
// does on the way in or out (a window, a derivative, a power) is thereby fused with the FFT.
// A slot of the tile is a pack of real parts and then a pack of imaginary parts, so no stage
// shuffles, and every lane gets the same bits whatever the others hold.
#pragma once

#include <algorithm>

#include "fft/backend.h"
#include "fft/butterfly.h"
#include "fft/cpu/tables.h"
#include "simd/transpose.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {

using simd::Pack;

template <class T>
using ComplexPack = Complex<Pack<T>>;

/// The scalars in one slot.
template <class T>
inline constexpr Index kSlot = Index{2} * Pack<T>::kLanes;

template <class T>
TWIDDLE_INLINE ComplexPack<T> load_slot(const T* slot) {
  return {Pack<T>::load(slot), Pack<T>::load(slot + Pack<T>::kLanes)};
}

template <class T>
TWIDDLE_INLINE void store_slot(const ComplexPack<T>& value, T* slot) {
  value.re.store(slot);
  value.im.store(slot + Pack<T>::kLanes);
}

/// Where in a slot each part goes. An inverse swaps them on the way in and on the way out.
struct Parts {
  TWIDDLE_INLINE Parts(Direction direction, Index lanes)
      : re(direction == Direction::forward ? 0 : lanes), im(lanes - re) {}
  Index re;
  Index im;
};

template <class T>
TWIDDLE_INLINE ComplexPack<T> load_slot(const T* slot, Parts at) {
  return {Pack<T>::load(slot + at.re), Pack<T>::load(slot + at.im)};
}

template <class T>
TWIDDLE_INLINE void store_slot(const ComplexPack<T>& value, T* slot, Parts at) {
  value.re.store(slot + at.re);
  value.im.store(slot + at.im);
}

template <class T>
TWIDDLE_INLINE ComplexPack<T> broadcast(const Root<T>& root) {
  return {Pack<T>::constant(root.re), Pack<T>::constant(root.im)};
}

/// Runs a forward transform's stages in place, but for any at either end that the caller has fused
/// with its load or its store. Compiled once per precision.
template <class T>
void run_stages(const Tables<T>& tables, T* tile, int skip_first = 0, int skip_last = 0);

/// The same transform by decimation in frequency: it takes its points in the `output_slot`s, and
/// leaves its bins in the `input_slot`s. Its length may not be a prime that needs Rader's method.
template <class T>
void run_transposed_stages(const Tables<T>& tables, T* tile);

/// Complex points in, complex bins out. `memory` holds `tables.slots * kSlot<T>` scalars.
template <class T>
class Tile {
 public:
  TWIDDLE_INLINE Tile(const Tables<T>& tables, T* memory)
      : tables_(tables),
        input_slot_(tables.input_slot.data()),
        output_slot_(tables.output_slot.data()),
        memory_(memory) {}

  TWIDDLE_INLINE void put(Index point, const ComplexPack<T>& value) const {
    store_slot(value, memory_ + input_slot_[point] * kSlot<T>);
  }
  /// Puts `value(j)` as point `first` + j. It finds every slot before it stores: where loads may
  /// not pass a store of unknown address, a table read between stores halves the speed.
  template <int kCount, class Value>
  TWIDDLE_INLINE void put_run(Index first, const Value& value) const {
    std::array<T*, kCount> slots;
    unroll<kCount>([&](auto j) TWIDDLE_INLINE_LAMBDA {
      slots[j] = memory_ + input_slot_[first + j] * kSlot<T>;
    });
    unroll<kCount>([&](auto j) TWIDDLE_INLINE_LAMBDA { store_slot(value(j), slots[j]); });
  }
  TWIDDLE_INLINE void transform() const { run_stages(tables_, memory_); }
  TWIDDLE_INLINE ComplexPack<T> bin(Index k) const {
    return load_slot(memory_ + output_slot_[k] * kSlot<T>);
  }

 private:
  // Vector stores may alias anything, so pointers left in `tables_` would be reloaded after each.
  const Tables<T>& tables_;
  const Index* input_slot_;
  const Index* output_slot_;
  T* memory_;
};

/// Real samples in, bins 0 to length / 2 out, or the other way round.
template <class T>
class RealTile {
 public:
  TWIDDLE_INLINE RealTile(const RealTables<T>& tables, T* memory)
      : tables_(tables), tile_(tables.complex, memory) {}

  /// Puts all the samples, which `single(i)` gives.
  template <class Single>
  TWIDDLE_INLINE void load(const Single& single) const {
    const Index length = tables_.length;
    if (tables_.is_paired()) {
      for (Index j = 0; j < length / 2; ++j) tile_.put(j, {single(2 * j), single(2 * j + 1)});
    } else {
      for (Index j = 0; j < length; ++j) tile_.put(j, {single(j), Pack<T>::constant(0)});
    }
  }

  /// The same, where `run(i)` gives one pack for each of the kLanes samples from i on. `single` is
  /// for a signal that is shorter than that.
  template <class Run, class Single>
  TWIDDLE_INLINE void load(const Run& run, const Single& single) const {
    constexpr int kLanes = Pack<T>::kLanes;
    const Index length = tables_.length;
    const Pack<T> zero = Pack<T>::constant(0);
    const auto put_pairs = [&](Index i) TWIDDLE_INLINE_LAMBDA {
      const simd::Square<T> x = run(i);
      tile_.template put_run<kLanes / 2>(i >> 1, [&](auto j) TWIDDLE_INLINE_LAMBDA {
        return ComplexPack<T>{x[2 * j], x[2 * j + 1]};
      });
    };
    if (kLanes == 1 || length < kLanes) {
      load(single);
    } else if (length >= 2048 && (length & (length - 1)) == 0) {
      // Such a tile is past L1. Points an eighth of it apart are neighbours there, for the first
      // radix-8 stage, so this order writes whole runs of cache lines.
      for (Index first = 0; first < length / 8; first += kLanes)
        for (Index i = first; i < length; i += length / 8) put_pairs(i);
    } else if (tables_.is_paired()) {
      // The last run overlaps the one before.
      for (Index i = 0; i < length; i += kLanes) put_pairs(std::min(i, length - kLanes));
    } else {
      for (Index next = 0; next < length; next += kLanes) {
        const Index i = std::min(next, length - kLanes);
        const simd::Square<T> x = run(i);
        unroll<kLanes>([&](auto j) TWIDDLE_INLINE_LAMBDA { tile_.put(i + j, {x[j], zero}); });
      }
    }
  }

  /// Transforms, then calls `store(k, bin)` once for every bin, in no particular order.
  template <class Store>
  TWIDDLE_INLINE void transform(const Store& store) const {
    const Index length = tables_.length;
    tile_.transform();
    if (!tables_.is_paired()) {
      for (Index k = 0; k <= length / 2; ++k) store(k, tile_.bin(k));
      return;
    }
    const Root<T>* untangling = tables_.untangling.data();
    const auto store_pair = [&](Index k, Index mirror) TWIDDLE_INLINE_LAMBDA {
      const auto bins = untangle(tile_.bin(k), tile_.bin(mirror), broadcast(untangling[k]));
      store(k, bins[0]);
      store(length / 2 - k, bins[1]);
    };
    store_pair(0, 0);
#pragma GCC unroll 4
    for (Index k = 1; 4 * k < length; ++k) store_pair(k, length / 2 - k);
    if (const Index middle = length / 4; length % 4 == 0) {
      const ComplexPack<T> bin = tile_.bin(middle);
      store(middle, untangle(bin, bin, broadcast(untangling[middle]))[1]);
    }
  }

  /// Transforms back from `bin(k)`, for k from 0 to length / 2.
  template <class Bin>
  TWIDDLE_INLINE void inverse(const Bin& bin) const {
    const Index length = tables_.length;
    const auto real_bin = [&](Index k) TWIDDLE_INLINE_LAMBDA {
      return ComplexPack<T>{bin(k).re, Pack<T>::constant(0)};
    };
    if (tables_.is_paired()) {
      const Root<T>* untangling = tables_.untangling.data();
      const auto factor = [&](Index k) TWIDDLE_INLINE_LAMBDA {
        return broadcast<T>({-untangling[k].re, -untangling[k].im});
      };
      tile_.put(0, swapped(untangle(real_bin(0), real_bin(length / 2), factor(0))[0]));
      for (Index k = 1; k <= length / 4; ++k) {
        const auto points = untangle(bin(k), bin(length / 2 - k), factor(k));
        tile_.put(k, swapped(points[0]));
        tile_.put(length / 2 - k, swapped(points[1]));
      }
    } else {
      tile_.put(0, swapped(real_bin(0)));
      for (Index k = 1; k <= length / 2; ++k) {
        const ComplexPack<T> value = bin(k);
        tile_.put(k, swapped(value));
        tile_.put(length - k, {-value.im, value.re});
      }
    }
    tile_.transform();
  }

  /// After `inverse`: sample i, times the complex transform's length.
  TWIDDLE_INLINE Pack<T> sample(Index i) const {
    if (!tables_.is_paired()) return tile_.bin(i).im;
    return i % 2 == 0 ? tile_.bin(i >> 1).im : tile_.bin(i >> 1).re;
  }

 private:
  const RealTables<T>& tables_;
  Tile<T> tile_;
};

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
