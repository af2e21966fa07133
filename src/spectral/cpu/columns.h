// The passes along y, from mixed columns into physical space and back.
#pragma once

#include "spectral/cpu/line.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::spectral::inline TWIDDLE_TARGET {

/// Starts the inverse transform of a complex column, or of its y derivative.
template <bool kSlope, class T>
TWIDDLE_INLINE int start_column(const AxisTables<T>& axis, const T* column, Index step, T* tile) {
  return start_line(axis, tile, [=, modes = axis.modes.data()](Index y) TWIDDLE_INLINE_LAMBDA {
    if (modes[y].index < 0) return zero<T>();
    const T* const slot = column + modes[y].index * step;
    simd::prefetch(slot, kSlot<T>);
    ComplexPack<T> value = swapped(load_slot(slot));
    if constexpr (kSlope) value = scaled(value, Pack<T>::constant(modes[y].slope));
    return value;
  });
}

/// Both derivatives of a real column ride in one transform, whose bins are (-d/dy, -d/dx).
template <class T>
TWIDDLE_INLINE int start_real_column(const AxisTables<T>& axis, MixedColumns<T> column, T* tile) {
  return start_line(axis, tile, [=, modes = axis.modes.data()](Index y) TWIDDLE_INLINE_LAMBDA {
    if (modes[y].index < 0) return zero<T>();
    const T* const slot = column.data + modes[y].index * column.row_step;
    simd::prefetch(slot, kSlot<T>);
    simd::prefetch(slot, kSlot<T> + column.slope_offset);
    const ComplexPack<T> plain = load_slot(slot);
    const ComplexPack<T> along_x = load_slot(slot + column.slope_offset);
    const auto slope = Pack<T>::constant(modes[y].slope);
    return ComplexPack<T>{
        neg_mul_add(slope, plain.im, along_x.re) * Pack<T>::constant(-modes[y].side),
        mul_add(slope, plain.re, along_x.im)};
  });
}

template <class T>
TWIDDLE_INLINE MixedColumns<T> column_of(MixedColumns<T> columns, Index column) {
  columns.data += column * kSlot<T>;
  return columns;
}

template <class T>
void differentiate_columns(const PlaneTables<T>& tables, MixedColumns<T> from, Range columns,
                           T factor, T* gradients, T* work) {
  const AxisTables<T>& axis = tables.y;
  const Index line = axis.fft.schedule.length * kSlot<T>;
  const auto finish = [&](int done, T* to) TWIDDLE_INLINE_LAMBDA {
    finish_line(axis, work, done, [=](Index y, const ComplexPack<T>& bin) TWIDDLE_INLINE_LAMBDA {
      store_slot(scaled(swapped(bin), Pack<T>::constant(factor)), to + y * kSlot<T>);
    });
  };
  for (Index c = columns.begin; c < columns.end; ++c) {
    const MixedColumns<T> column = column_of(from, c);
    if (tables.is_real) {
      finish(start_real_column(axis, column, work), gradients + c * line);
    } else {
      finish(start_column<false>(axis, column.data + from.slope_offset, from.row_step, work),
             gradients + 2 * c * line);
      finish(start_column<true>(axis, column.data, from.row_step, work),
             gradients + (2 * c + 1) * line);
    }
  }
}

template <class T>
void multiply_complex_columns(const AxisTables<T>& axis, MixedColumns<T> from, Range columns,
                              const T* gradients, MixedColumns<T> to, T* work) {
  const Index line = axis.fft.schedule.length * kSlot<T>;
  const Index* const slots = axis.fft.input_slot.data();
  T* const tile = work;
  T* const product = work + axis.fft.slots * kSlot<T>;
  for (Index c = columns.begin; c < columns.end; ++c) {
    const T* const column = column_of(from, c).data;
    const T* const phi_x = gradients + 2 * c * line;
    const T* const phi_y = phi_x + line;
    finish_line(axis, tile, start_column<true>(axis, column, from.row_step, tile),
                [=](Index y, const ComplexPack<T>& bin) TWIDDLE_INLINE_LAMBDA {
                  simd::prefetch(phi_y, y * kSlot<T>);
                  store_slot(swapped(bin) * load_slot(phi_x + y * kSlot<T>),
                             product + slots[y] * kSlot<T>);
                });
    finish_line(axis, tile, start_column<false>(axis, column + from.slope_offset, from.row_step, tile),
                [=](Index y, const ComplexPack<T>& bin) TWIDDLE_INLINE_LAMBDA {
                  simd::prefetch(phi_y, y * kSlot<T> + line);
                  T* const slot = product + slots[y] * kSlot<T>;
                  store_slot(neg_mul_add(swapped(bin), load_slot(phi_y + y * kSlot<T>), load_slot(slot)),
                             slot);
                });
    finish_line(axis, product, 0,
                [out = column_of(to, c), modes = axis.modes.data()](
                    Index y, const ComplexPack<T>& bin) TWIDDLE_INLINE_LAMBDA {
                  if (modes[y].index >= 0) store_slot(bin, out.data + modes[y].index * out.row_step);
                });
  }
}

/// The products are real, so two columns go forward as the two parts of one transform.
template <class T>
void multiply_real_columns(const AxisTables<T>& axis, MixedColumns<T> from, Range columns,
                           const T* gradients, MixedColumns<T> to, T* work) {
  const Index length = axis.fft.schedule.length;
  const Index* const slots = axis.fft.input_slot.data();
  const Mode<T>* const modes = axis.modes.data();
  T* const tile = work;
  T* const product = work + axis.fft.slots * kSlot<T>;
  for (Index first = columns.begin; first < columns.end; first += 2) {
    const Index second = std::min(first + 1, columns.end - 1);
    for (const int part : {0, 1}) {
      const Index c = part == 0 ? first : second;
      finish_line(axis, tile, start_real_column(axis, column_of(from, c), tile),
                  [=, phi = gradients + c * length * kSlot<T>, half = product + part * Pack<T>::kLanes](
                      Index y, const ComplexPack<T>& bin) TWIDDLE_INLINE_LAMBDA {
                    simd::prefetch(phi, (y + length) * kSlot<T>);
                    const auto [phi_x, phi_y] = load_slot(phi + y * kSlot<T>);
                    neg_mul_add(phi_y, bin.im, phi_x * bin.re).store(half + slots[y] * kSlot<T>);
                  });
    }
    const fft::Tile<T> both(axis.fft, product);
    both.transform();
    for (Index y = 0; 2 * y <= length && modes[y].index >= 0; ++y) {
      const ComplexPack<T> low = both.bin(y);
      const ComplexPack<T> high = both.bin(y == 0 ? 0 : length - y);
      T* const row = to.data + y * to.row_step;
      store_slot<T>({low.im + high.im, high.re - low.re}, row + second * kSlot<T>);
      store_slot<T>({low.re + high.re, low.im - high.im}, row + first * kSlot<T>);
    }
  }
}

template <class T>
void multiply_columns(const PlaneTables<T>& tables, MixedColumns<T> from, Range columns,
                      const T* gradients, MixedColumns<T> to, T* work) {
  (tables.is_real ? multiply_real_columns<T> : multiply_complex_columns<T>)(tables.y, from, columns,
                                                                            gradients, to, work);
}

}  // namespace twiddle::spectral::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
