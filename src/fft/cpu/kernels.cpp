// Plain transforms of one tile of signals. Compiled once per instruction set.
#include "fft/cpu/kernels.h"

#include "fft/cpu/lines.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {
namespace {

template <class T>
using Parts = std::array<Pack<T>, 2>;

template <class Pointer>
TWIDDLE_INLINE auto rows_of(const std::array<Pointer, kMostLanes>& lines) {
  simd::Rows<std::remove_pointer_t<Pointer>> rows;
  std::copy_n(lines.begin(), rows.size(), rows.begin());
  return rows;
}

template <bool kInverse, class T>
void complex_in_direction(const Tables<T>& tables, const Lines<T>& lines, T* scratch) {
  const Tile<T> tile(tables, scratch);
  const Index length = tables.schedule.length;
  const auto scale = Pack<T>::constant(T{1} / static_cast<T>(length));
  load_lines<2, T>(rows_of(lines.in), length, lines.in_stride,
                   [&](Index j, const Parts<T>& x)
                       TWIDDLE_INLINE_LAMBDA { tile.put(j, {x[kInverse], x[!kInverse]}); });
  tile.transform();
  store_lines<2, T>(
      rows_of(lines.out), length, lines.out_stride, [&](Index k) TWIDDLE_INLINE_LAMBDA {
        const ComplexPack<T> bin = tile.bin(k);
        return kInverse ? Parts<T>{bin.im * scale, bin.re * scale} : Parts<T>{bin.re, bin.im};
      });
}

template <class T>
void complex(const Tables<T>& tables, Direction direction, const Lines<T>& lines, T* scratch) {
  if (direction == Direction::forward) return complex_in_direction<false>(tables, lines, scratch);
  complex_in_direction<true>(tables, lines, scratch);
}

template <class T>
void real_forward(const RealTables<T>& tables, const Lines<T>& lines, T* scratch, T* bins) {
  const RealTile<T> tile(tables, scratch);
  const simd::Rows<const T> rows = rows_of(lines.in);
  const Index stride = lines.in_stride;
  const auto single = [&](Index i)
                          TWIDDLE_INLINE_LAMBDA { return simd::load_column<T>(rows, i * stride); };
  tile.load(
      [&](Index i) TWIDDLE_INLINE_LAMBDA {
        simd::Square<T> square;
        if (stride != 1) {
          for (int j = 0; j < Pack<T>::kLanes; ++j) square[j] = single(i + j);
          return square;
        }
        unroll<Pack<T>::kLanes>(
            [&](auto lane) TWIDDLE_INLINE_LAMBDA { square[lane] = Pack<T>::load(rows[lane] + i); });
        return simd::transpose<T>(square);
      },
      single);
  tile.transform([&](Index k, const ComplexPack<T>& bin)
                     TWIDDLE_INLINE_LAMBDA { store_slot(bin, bins + k * kSlot<T>); });
  store_lines<2, T>(rows_of(lines.out), tables.bins(), lines.out_stride,
                    [&](Index k) TWIDDLE_INLINE_LAMBDA {
                      const ComplexPack<T> bin = load_slot(bins + k * kSlot<T>);
                      return Parts<T>{bin.re, bin.im};
                    });
}

template <class T>
void real_inverse(const RealTables<T>& tables, const Lines<T>& lines, T* scratch, T* bins) {
  load_lines<2, T>(rows_of(lines.in), tables.bins(), lines.in_stride,
                   [&](Index k, const Parts<T>& x)
                       TWIDDLE_INLINE_LAMBDA { store_slot<T>({x[0], x[1]}, bins + k * kSlot<T>); });
  const RealTile<T> tile(tables, scratch);
  tile.inverse([&](Index k) TWIDDLE_INLINE_LAMBDA { return load_slot(bins + k * kSlot<T>); });
  const auto scale = Pack<T>::constant(T{1} / static_cast<T>(tables.complex.schedule.length));
  store_lines<1, T>(rows_of(lines.out), tables.length, lines.out_stride,
                    [&](Index i)
                        TWIDDLE_INLINE_LAMBDA { return std::array{tile.sample(i) * scale}; });
}

template <class T>
void real(const RealTables<T>& tables, Direction direction, const Lines<T>& lines, T* scratch) {
  T* const bins = scratch + tables.complex.slots * kSlot<T>;
  if (direction == Direction::forward) return real_forward(tables, lines, scratch, bins);
  real_inverse(tables, lines, scratch, bins);
}

template <class T>
constexpr FftKernels<T> kKernels{.lanes = Pack<T>::kLanes, .complex = complex<T>, .real = real<T>};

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
