// Plain transforms of one tile of signals. Compiled once per instruction set.
#include "fft/cpu/kernels.h"

#include "fft/cpu/four_step_kernels.h"
#include "fft/cpu/lines.h"
#include "fft/cpu/runs.h"
#include "fft/cpu/signal_kernels.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {
namespace {

template <class T>
using Element = std::array<Pack<T>, 2>;

template <class Pointer>
TWIDDLE_INLINE auto rows_of(const std::array<Pointer, kMostLanes>& first_tile, Index offset) {
  simd::Rows<std::remove_pointer_t<Pointer>> rows;
  unroll<std::tuple_size_v<decltype(rows)>>(
      [&](auto lane) TWIDDLE_INLINE_LAMBDA { rows[lane] = first_tile[lane] + offset; });
  return rows;
}

template <bool kInverse, bool kScaled, class T>
void complex_as(const Tables<T>& tables, T scale, const Lines<T>& lines, T* scratch) {
  const Tile<T> tile(tables, scratch);
  const Index length = tables.schedule.length;
  for (Index index = 0; index < lines.tiles; ++index) {
    load_lines<2, T>(rows_of(lines.in, index * lines.in_advance), length, lines.in_stride,
                     [&](Index j, const Element<T>& x)
                         TWIDDLE_INLINE_LAMBDA { tile.put(j, {x[kInverse], x[!kInverse]}); });
    tile.transform();
    store_lines<2, T>(rows_of(lines.out, index * lines.out_advance), length, lines.out_stride,
                      [&](Index k) TWIDDLE_INLINE_LAMBDA {
                        const ComplexPack<T> bin =
                            kScaled ? scaled(tile.bin(k), Pack<T>::constant(scale)) : tile.bin(k);
                        return kInverse ? Element<T>{bin.im, bin.re} : Element<T>{bin.re, bin.im};
                      });
  }
}

template <class T>
void complex(const Tables<T>& tables, Scaling<T> scaling, const Lines<T>& lines, T* scratch) {
  const auto kernel = scaling.direction == Direction::inverse ? complex_as<true, true, T>
                      : scaling.scale == 1                    ? complex_as<false, false, T>
                                                              : complex_as<false, true, T>;
  kernel(tables, scaling.scale, lines, scratch);
}

template <class T>
void real_forward(const RealTables<T>& tables, T scale, const Lines<T>& lines, Index index,
                  T* scratch, T* bins) {
  const RealTile<T> tile(tables, scratch);
  const simd::Rows<const T> rows = rows_of(lines.in, index * lines.in_advance);
  const Index stride = lines.in_stride;
  const bool is_abreast = are_abreast<1>(rows);
  const auto single = [&](Index i) TWIDDLE_INLINE_LAMBDA {
    if (!is_abreast) return simd::load_column<T>(rows, i * stride);
    simd::prefetch(rows[0], (i + kElementsAhead) * stride);
    return Pack<T>::load(rows[0] + i * stride);
  };
  if (stride != 1) {
    tile.load(single);
  } else {
    tile.load(
        [&](Index i) TWIDDLE_INLINE_LAMBDA {
          simd::Square<T> square;
          unroll<Pack<T>::kLanes>([&](auto lane) TWIDDLE_INLINE_LAMBDA {
            square[lane] = Pack<T>::load(rows[lane] + i);
          });
          return simd::transpose<T>(square);
        },
        single);
  }
  tile.transform([&](Index k, const ComplexPack<T>& bin)
                     TWIDDLE_INLINE_LAMBDA { store_slot(bin, bins + k * kSlot<T>); });
  store_lines<2, T>(rows_of(lines.out, index * lines.out_advance), tables.bins(), lines.out_stride,
                    [&](Index k) TWIDDLE_INLINE_LAMBDA {
                      const ComplexPack<T> bin =
                          scaled(load_slot(bins + k * kSlot<T>), Pack<T>::constant(scale));
                      return Element<T>{bin.re, bin.im};
                    });
}

template <class T>
void real_inverse(const RealTables<T>& tables, T scale, const Lines<T>& lines, Index index,
                  T* scratch, T* bins) {
  load_lines<2, T>(rows_of(lines.in, index * lines.in_advance), tables.bins(), lines.in_stride,
                   [&](Index k, const Element<T>& x)
                       TWIDDLE_INLINE_LAMBDA { store_slot<T>({x[0], x[1]}, bins + k * kSlot<T>); });
  const RealTile<T> tile(tables, scratch);
  tile.inverse([&](Index k) TWIDDLE_INLINE_LAMBDA { return load_slot(bins + k * kSlot<T>); });
  const auto factor = Pack<T>::constant(tables.is_paired() ? 2 * scale : scale);
  store_lines<1, T>(rows_of(lines.out, index * lines.out_advance), tables.length, lines.out_stride,
                    [&](Index i)
                        TWIDDLE_INLINE_LAMBDA { return std::array{tile.sample(i) * factor}; });
}

template <class T>
void real(const RealTables<T>& tables, Scaling<T> scaling, const Lines<T>& lines, T* scratch) {
  const auto kernel = scaling.direction == Direction::forward ? real_forward<T> : real_inverse<T>;
  for (Index index = 0; index < lines.tiles; ++index) {
    kernel(tables, scaling.scale, lines, index, scratch, scratch + tables.complex.slots * kSlot<T>);
  }
}

/// From the `sample_place`s to the `result_place`s.
template <class T>
void hartley_transform(const RealRaderTables<T>& tables, T* tile) {
  const Tables<T>& inner = tables.inner;
  const Pack<T> zero = Pack<T>::constant(0);
  for (Index j = std::ssize(tables.sample_place) / 2; j < inner.schedule.length; ++j)
    store_slot<T>({zero, zero}, tile + inner.output_slot[j] * kSlot<T>);
  run_transposed_stages(inner, tile);
  T* const origin = tile + inner.slots * kSlot<T>;
  const Pack<T> first = Pack<T>::load(origin);
  const ComplexPack<T> sums = load_slot(tile);
  (first + (sums.re + sums.im)).store(origin);
  for (const auto& mirrored : tables.response) {
    const std::array slots = {tile + mirrored.slots[0] * kSlot<T>,
                              tile + mirrored.slots[1] * kSlot<T>};
    const std::array bins = {load_slot(slots[0]), load_slot(slots[1])};
    unroll<2>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      const ComplexPack<T> own = bins[i] * broadcast(mirrored.own[i]);
      const ComplexPack<T> factor = broadcast(mirrored.other[i]);
      store_slot(neg_mul_add_i(bins[1 - i].im, factor, mul_add(bins[1 - i].re, factor, own)),
                 slots[i]);
    });
  }
  store_slot(load_slot(tile) + ComplexPack<T>{first, first}, tile);
  run_stages(inner, tile);
}

template <class T>
void real_prime(const RealRaderTables<T>& tables, Scaling<T> scaling, const Lines<T>& lines,
                T* tile) {
  const Index length = std::ssize(tables.sample_place);
  const auto put = [tile, places = tables.sample_place.data()](Index j, Pack<T> value)
                       TWIDDLE_INLINE_LAMBDA { value.store(tile + places[j] * Pack<T>::kLanes); };
  const bool is_forward = scaling.direction == Direction::forward;
  const auto get = [tile, places = tables.result_place.data(),
                    scale = Pack<T>::constant(is_forward ? scaling.scale / 2 : scaling.scale)](
                       Index k) TWIDDLE_INLINE_LAMBDA {
    return Pack<T>::load(tile + places[k] * Pack<T>::kLanes) * scale;
  };
  for (Index index = 0; index < lines.tiles; ++index) {
    const auto in = rows_of(lines.in, index * lines.in_advance);
    const auto out = rows_of(lines.out, index * lines.out_advance);
    if (is_forward) {
      load_lines<1, T>(in, length, lines.in_stride,
                       [&](Index j, const std::array<Pack<T>, 1>& x)
                           TWIDDLE_INLINE_LAMBDA { put(j, x[0]); });
      hartley_transform(tables, tile);
      store_lines<2, T>(out, length / 2 + 1, lines.out_stride, [&](Index k) TWIDDLE_INLINE_LAMBDA {
        const Pack<T> low = get(k);
        const Pack<T> high = get(k == 0 ? 0 : length - k);
        return Element<T>{low + high, low - high};
      });
    } else {
      load_lines<2, T>(in, length / 2 + 1, lines.in_stride,
                       [&](Index k, const Element<T>& bin) TWIDDLE_INLINE_LAMBDA {
                         if (k == 0) return put(0, bin[0]);
                         put(k, bin[0] + bin[1]);
                         put(length - k, bin[0] - bin[1]);
                       });
      hartley_transform(tables, tile);
      store_lines<1, T>(out, length, lines.out_stride,
                        [&](Index j) TWIDDLE_INLINE_LAMBDA { return std::array{get(j)}; });
    }
  }
}

template <class T>
void tapped(const TappedTables<T>& tables, const Taps<T>& taps, T scale, const Lines<T>& lines,
            T* scratch) {
  constexpr int kLanes = Pack<T>::kLanes;
  const RealTables<T>& fft = tables.fft;
  T* const staged = scratch + fft.complex.slots * kSlot<T>;
  const auto sum = [staged](const Tap<T>& tap) TWIDDLE_INLINE_LAMBDA {
    const auto term = [&](int i) TWIDDLE_INLINE_LAMBDA {
      return Pack<T>::load(staged + Index{tap.index[i]} * kLanes);
    };
    return mul_add(term(0), Pack<T>::constant(tap.weight[0]),
                   term(1) * Pack<T>::constant(tap.weight[1]));
  };
  const auto stage_bin = [staged](Index k, const ComplexPack<T>& bin)
                             TWIDDLE_INLINE_LAMBDA { store_slot(bin, staged + k * kSlot<T>); };
  const Index length = std::ssize(taps.results);
  const Tap<T>* const scalars = taps.scalars.data();
  const Tap<T>* const results = taps.results.data();
  const RealTile<T> tile(fft, scratch);
  for (Index index = 0; index < lines.tiles; ++index) {
    load_lines<1, T>(rows_of(lines.in, index * lines.in_advance), length, lines.in_stride,
                     [&](Index j, const std::array<Pack<T>, 1>& x)
                         TWIDDLE_INLINE_LAMBDA { x[0].store(staged + j * kLanes); });
    tile.load([&](Index i) TWIDDLE_INLINE_LAMBDA { return sum(scalars[i]); });
    if (tables.is_real) {
      tile.transform(stage_bin);
    } else {
      const Tile<T> pairs(fft.complex, scratch);
      pairs.transform();
      for (Index k = 0; k < fft.length / 2; ++k) stage_bin(k, pairs.bin(k));
    }
    store_lines<1, T>(rows_of(lines.out, index * lines.out_advance), length, lines.out_stride,
                      [&](Index j) TWIDDLE_INLINE_LAMBDA {
                        return std::array{sum(results[j]) * Pack<T>::constant(scale)};
                      });
  }
}

template <class T>
constexpr FftKernels<T> kKernels{.lanes = Pack<T>::kLanes,
                                 .complex = complex<T>,
                                 .real = real<T>,
                                 .real_prime = real_prime<T>,
                                 .tapped = tapped<T>,
                                 .transform_columns = FourStepKernels<T>::transform_columns,
                                 .transform_rows = FourStepKernels<T>::transform_rows,
                                 .stream_columns = FourStepKernels<T>::stream_columns,
                                 .stream_rows = FourStepKernels<T>::stream_rows,
                                 .untangle = SignalKernels<T>::untangle,
                                 .filter_pairs = SignalKernels<T>::filter_pairs,
                                 .multiply = SignalKernels<T>::multiply};

}  // namespace
}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END

namespace twiddle::simd {

template <>
fft::FftKernels<float> kernels_for<fft::FftKernels<float>, kIsa>() {
  return fft::kKernels<float>;
}
template <>
fft::FftKernels<double> kernels_for<fft::FftKernels<double>, kIsa>() {
  return fft::kKernels<double>;
}

}  // namespace twiddle::simd
