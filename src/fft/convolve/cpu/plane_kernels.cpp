// Compiled once per instruction set.
#include "fft/convolve/cpu/plane_kernels.h"

#include "fft/cpu/tile.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {
namespace {

template <class T>
class Plane {
 public:
  static constexpr int kLanes = Pack<T>::kLanes;

  TWIDDLE_INLINE Plane(const PlaneTables<T>& tables, T* tiles)
      : rows(tables.down.schedule.length),
        columns(tables.across.schedule.length),
        row_tile(tiles + columns / kLanes * tile_pitch(tables.down) * kSlot<T>),
        tables_(tables),
        tiles_(tiles) {}

  void transform_columns(const T* planes) const {
    for_each_run([&](Index column, T* tile) TWIDDLE_INLINE_LAMBDA {
      const Index* const slots = tables_.down.output_slot.data();
      const Index height = rows;
      const Index width = columns;
      const T* from = planes + column;
      for (Index row = 0; row < height; ++row, from += width)
        store_slot<T>({Pack<T>::load(from), Pack<T>::load(from + height * width)},
                      tile + slots[row] * kSlot<T>);
      run_transposed_stages(tables_.down, tile);
    });
  }

  /// From swapped parts, so that this is the inverse.
  void restore_columns(T* planes) const {
    for_each_run([&](Index column, T* tile) TWIDDLE_INLINE_LAMBDA {
      run_stages(tables_.down, tile);
      const Index* const slots = tables_.down.output_slot.data();
      const Index height = rows;
      const Index width = columns;
      const auto scale = Pack<T>::constant(1 / static_cast<T>(height * width));
      T* to = planes + column;
      for (Index row = 0; row < height; ++row, to += width) {
        const ComplexPack<T> value = scaled(load_slot(tile + slots[row] * kSlot<T>), scale);
        value.im.store(to);
        value.re.store(to + height * width);
      }
    });
  }

  /// Between the rows in the columns' slots from `first` on, and `row_tile`.
  template <bool kIsToRows>
  void transpose(Index first) const {
    T* const row = row_tile;
    const Index* const slots = tables_.across.output_slot.data();
    for_each_run([=](Index column, T* tile) TWIDDLE_INLINE_LAMBDA {
      std::array<T*, kLanes> in_row;
      unroll<kLanes>([&](auto i)
                         TWIDDLE_INLINE_LAMBDA { in_row[i] = row + slots[column + i] * kSlot<T>; });
      for (const Index part : {0, kLanes}) {
        const auto place = [&](bool is_row, int i) TWIDDLE_INLINE_LAMBDA {
          return part + (is_row ? in_row[i] : tile + (first + i) * kSlot<T>);
        };
        simd::Square<T> square;
        unroll<kLanes>(
            [&](auto i) TWIDDLE_INLINE_LAMBDA { square[i] = Pack<T>::load(place(!kIsToRows, i)); });
        square = simd::transpose<T>(square);
        unroll<kLanes>([&](auto i) TWIDDLE_INLINE_LAMBDA { square[i].store(place(kIsToRows, i)); });
      }
    });
  }

  const Index rows;
  const Index columns;
  T* const row_tile;

 private:
  template <class Body>
  TWIDDLE_INLINE void for_each_run(const Body& body) const {
    const Index pitch = tile_pitch(tables_.down) * kSlot<T>;
    T* tile = tiles_;
    for (Index column = 0, end = columns; column < end; column += kLanes, tile += pitch)
      body(column, tile);
  }

  const PlaneTables<T>& tables_;
  T* tiles_;
};

template <class T>
void find_response(const PlaneTables<T>& tables, const T* planes, T* response, T* tiles) {
  const Plane<T> plane(tables, tiles);
  plane.transform_columns(planes);
  for (Index first = 0; first < plane.rows; first += Pack<T>::kLanes) {
    plane.template transpose<true>(first);
    run_transposed_stages(tables.across, plane.row_tile);
    response = std::copy_n(plane.row_tile, plane.columns * kSlot<T>, response);
  }
}

template <class T>
void filter(const PlaneTables<T>& tables, T* planes, const T* response, T* tiles) {
  const Plane<T> plane(tables, tiles);
  T* const row = plane.row_tile;
  T* const end = row + plane.columns * kSlot<T>;
  plane.transform_columns(planes);
  for (Index first = 0; first < plane.rows; first += Pack<T>::kLanes) {
    plane.template transpose<true>(first);
    run_transposed_stages(tables.across, row);
    for (T* slot = row; slot < end; slot += kSlot<T>, response += kSlot<T>)
      store_slot(swapped(load_slot(slot) * load_slot(response)), slot);
    run_stages(tables.across, row);
    plane.template transpose<false>(first);
  }
  plane.restore_columns(planes);
}

template <class T>
constexpr PlaneKernels<T> kPlaneKernels{Pack<T>::kLanes, find_response<T>, filter<T>};

}  // namespace
}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END

namespace twiddle::simd {

template <>
fft::PlaneKernels<float> kernels_for<fft::PlaneKernels<float>, kIsa>() {
  return fft::kPlaneKernels<float>;
}
template <>
fft::PlaneKernels<double> kernels_for<fft::PlaneKernels<double>, kIsa>() {
  return fft::kPlaneKernels<double>;
}

}  // namespace twiddle::simd
