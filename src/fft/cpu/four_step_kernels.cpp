// The two passes of a four-step FFT. Compiled once per instruction set.
#include "fft/cpu/four_step_kernels.h"

#include "fft/cpu/fused_stages.h"
#include "fft/cpu/runs.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {
namespace {

template <class T>
TWIDDLE_INLINE Index block_start(Index block, Index extent) {
  return std::min(block * Pack<T>::kLanes, extent - Pack<T>::kLanes);
}

template <class T>
using Offsets = std::array<Index, Pack<T>::kLanes>;

/// Where each lane's column goes in a tile of rows.
template <class T>
TWIDDLE_INLINE Offsets<T> column_offsets(const FourStepTables<T>& tables, Index part) {
  const Index* const slots = tables.across.input_slot.data() + tables.first_columns[part];
  Offsets<T> offsets;
  unroll<Pack<T>::kLanes>([&](auto lane) TWIDDLE_INLINE_LAMBDA {
    offsets[lane] = slots[tables.spacing * simd::interleaved_element<T>(lane)] * kSlot<T>;
  });
  return offsets;
}

template <class T>
TWIDDLE_INLINE void store_transposed(const simd::Square<T>& rows, const Offsets<T>& offsets,
                                     T* to) {
  const simd::Square<T> columns = simd::transpose<T>(rows);
  unroll<Pack<T>::kLanes>([&](auto lane)
                              TWIDDLE_INLINE_LAMBDA { columns[lane].store(to + offsets[lane]); });
}

/// Twiddles one transformed part of a block of columns, and transposes it into every block of rows.
template <bool kLong, class T>
void spread_columns(const FourStepTables<T>& tables, Index part, const T* tile, T* middle) {
  constexpr int kLanes = Pack<T>::kLanes;
  const Index rows = tables.rows;
  const Index pitch = tile_pitch(tables.across) * kSlot<T>;
  const Index* const bin_slots = tables.down.output_slot.data();
  const Offsets<T> offsets = column_offsets(tables, part);
  const Root<T>* const lane_twiddles =
      tables.lane_twiddles.data() + (kLong ? 0 : part * rows * kLanes);
  const Root<T>* const block_twiddles =
      kLong ? tables.block_twiddles.data() + part * rows : nullptr;
  for (Index next = 0; next < rows; next += kLanes, middle += pitch) {
    const Index first = std::min(next, rows - kLanes);
    simd::Square<T> re;
    simd::Square<T> im;
    unroll<kLanes>([&](auto lane) TWIDDLE_INLINE_LAMBDA {
      const Index row = first + simd::interleaved_element<T>(lane);
      ComplexPack<T> value =
          load_slot(tile + bin_slots[row] * kSlot<T>) * load_run(lane_twiddles + row * kLanes);
      if constexpr (kLong) value = value * broadcast(block_twiddles[row]);
      re[lane] = value.re;
      im[lane] = value.im;
    });
    if constexpr (kLong) {
      for (const Index offset : offsets) simd::prefetch<kSlot<T>>(middle, pitch + offset);
    }
    store_transposed<T>(re, offsets, middle);
    store_transposed<T>(im, offsets, middle + kLanes);
  }
}

template <class T>
void spread(const FourStepTables<T>& tables, Index part, const T* tile, T* middle) {
  (tables.is_long ? spread_columns<true, T> : spread_columns<false, T>)(tables, part, tile, middle);
}

/// From the spectra of pairs of real columns, leaves twice those of the even columns in `tile`,
/// and twice those of the odd ones in `odd`.
template <class T>
void separate_columns(const FourStepTables<T>& tables, T* tile, T* odd) {
  const Index* const slots = tables.down.output_slot.data();
  const Index length = tables.down.schedule.length;
  for (Index k = 0; k < tables.rows; ++k) {
    const Index at = slots[k] * kSlot<T>;
    const ComplexPack<T> low = load_slot(tile + at);
    const ComplexPack<T> high = load_slot(tile + slots[k == 0 ? 0 : length - k] * kSlot<T>);
    store_slot<T>({low.re + high.re, low.im - high.im}, tile + at);
    store_slot<T>({low.im + high.im, high.re - low.re}, odd + at);
  }
}

/// The whole first pass in registers, when there are as many rows as lanes.
template <bool kDense, bool kInverse, class T>
void four_step_squares(const FourStepTables<T>& tables, Signal<const T> in, Range blocks,
                       T* middle) {
  constexpr int kLanes = Pack<T>::kLanes;
  const Index columns = tables.across.schedule.length;
  const Root<T>* twiddles = tables.lane_twiddles.data() + blocks.begin * kLanes * kLanes;
  for (Index block = blocks.begin; block < blocks.end; ++block, twiddles += kLanes * kLanes) {
    const Index first = block_start<T>(block, columns);
    Points<Pack<T>, kLanes> points;
    unroll<kLanes>([&](auto row) TWIDDLE_INLINE_LAMBDA {
      points[row] = load_run<kDense>(in, row * columns + first);
      if constexpr (kInverse) points[row] = swapped(points[row]);
    });
    points = dft<kLanes, Pack<T>>(points);
    simd::Square<T> re;
    simd::Square<T> im;
    unroll<kLanes>([&](auto lane) TWIDDLE_INLINE_LAMBDA {
      constexpr int kRow = simd::interleaved_element<T>(lane);
      if constexpr (kRow > 0) points[kRow] = points[kRow] * load_run(twiddles + kRow * kLanes);
      re[lane] = points[kRow].re;
      im[lane] = points[kRow].im;
    });
    const Offsets<T> offsets = column_offsets(tables, block);
    store_transposed<T>(re, offsets, middle);
    store_transposed<T>(im, offsets, middle + kLanes);
  }
}

template <bool kDense, class T>
void transform_columns_of(const FourStepTables<T>& tables, Direction direction, Signal<const T> in,
                          Range blocks, T* middle, T* scratch) {
  if (tables.rows == Pack<T>::kLanes && !tables.is_long) {
    return (direction == Direction::forward
                ? four_step_squares<kDense, false, T>
                : four_step_squares<kDense, true, T>)(tables, in, blocks, middle);
  }
  const Index columns = tables.across.schedule.length;
  const Index step = tables.tiles_abreast();
  for (Index block = blocks.begin; block < blocks.end; block += step) {
    if (kDense && !tables.is_long &&
        transform_from_runs(tables.down, direction, in.data + 2 * block_start<T>(block, columns),
                            columns, scratch)) {
      spread_columns<false>(tables, block, scratch, middle);
      continue;
    }
    const Index count = std::min(step, blocks.end - block);
    load_tiles(
        tables.down, direction, count, scratch,
        [=](Index row, Index tile) TWIDDLE_INLINE_LAMBDA {
          return load_run<kDense>(in, row * columns + block_start<T>(block + tile, columns));
        },
        [=](Index row) TWIDDLE_INLINE_LAMBDA {
          prefetch_runs(in.data, (row * columns + block * Pack<T>::kLanes) * in.step);
        });
    for (Index tile = 0; tile < count; ++tile) {
      T* const memory = scratch + tile * tile_pitch(tables.down) * kSlot<T>;
      run_stages(tables.down, memory);
      spread(tables, block + tile, memory, middle);
    }
  }
}

/// One tile of `middle`, in place.
template <class T>
void transform_tile_of_rows(const FourStepTables<T>& tables, T* rows, T* scratch) {
  if (tables.has_rows_in_order) return run_transposed_stages(tables.across, rows);
  if (!tables.roomy_across) return run_stages(tables.across, rows);
  const Tile<T> tile(*tables.roomy_across, scratch);
  const Index length = tables.across.schedule.length;
  for (Index j = 0; j < length; ++j) tile.put(j, load_slot(rows + j * kSlot<T>));
  tile.transform();
  for (Index k = 0; k < length; ++k) store_slot(tile.bin(k), rows + k * kSlot<T>);
}

template <bool kDense, class T>
void transform_rows_of(const FourStepTables<T>& tables, Scaling<T> scaling, Signal<T> out,
                       Range blocks, T* middle, T* scratch) {
  const Index rows = tables.down.schedule.length;
  const Index pitch = tile_pitch(tables.across) * kSlot<T>;
  const Index step = tables.tiles_abreast();
  for (Index block = blocks.begin; block < blocks.end; block += step) {
    if (kDense && !tables.is_long &&
        transform_to_runs(tables.across, scaling, middle + block * pitch,
                          out.data + 2 * block_start<T>(block, rows), rows)) {
      continue;
    }
    const Index count = std::min(step, blocks.end - block);
    for (Index tile = 0; tile < count; ++tile)
      transform_tile_of_rows(tables, middle + (block + tile) * pitch, scratch);
    store_tiles(
        tables.across, scaling, count, middle + block * pitch,
        [=](Index k, Index tile, const ComplexPack<T>& run) TWIDDLE_INLINE_LAMBDA {
          store_run<kDense>(run, out, k * rows + block_start<T>(block + tile, rows));
        },
        [=](Index k) TWIDDLE_INLINE_LAMBDA {
          prefetch_runs(out.data, (k * rows + block * Pack<T>::kLanes) * out.step);
        });
  }
}

}  // namespace

template <class T>
void FourStepKernels<T>::transform_columns(const FourStepTables<T>& tables, Direction direction,
                                           Signal<const T> in, Range blocks, T* middle,
                                           T* scratch) {
  (is_dense(in) ? transform_columns_of<true, T>
                : transform_columns_of<false, T>)(tables, direction, in, blocks, middle, scratch);
}

template <class T>
void FourStepKernels<T>::transform_rows(const FourStepTables<T>& tables, Scaling<T> scaling,
                                        Signal<T> out, Range blocks, T* middle, T* scratch) {
  (is_dense(out) ? transform_rows_of<true, T>
                 : transform_rows_of<false, T>)(tables, scaling, out, blocks, middle, scratch);
}

template <class T>
void FourStepKernels<T>::stream_columns(const FourStepTables<T>& tables, Source<T> source,
                                        Range blocks, T* middle, T* scratch) {
  const Index parts = tables.spacing;
  const Index width = tables.across.schedule.length * 2 / parts;  // In scalars, as is `start`.
  const auto start = [&](Index block) { return std::min(block * kSlot<T>, width - kSlot<T>); };
  const Index pitch = tile_pitch(tables.down) * kSlot<T>;
  T* const spare = scratch + tables.tiles_abreast() * pitch;
  std::array<T, kTilesAbreast * kSlot<T>> scalars;
  for (Index block = blocks.begin; block < blocks.end; block += tables.tiles_abreast()) {
    const Index count = std::min(tables.tiles_abreast(), blocks.end - block);
    const Index first = start(block);
    for (Index row = 0; row < tables.down.schedule.length; ++row) {
      source(row * width + first, start(block + count - 1) + kSlot<T> - first, scalars.data(),
             std::min(row + 4, tables.down.schedule.length - 1) * width + first);
      T* const slot = scratch + tables.down.input_slot[row] * kSlot<T>;
      for (Index tile = 0; tile < count; ++tile)
        store_slot(load_run(&scalars[start(block + tile) - first]), slot + tile * pitch);
    }
    for (Index tile = 0; tile < count; ++tile) {
      T* const memory = scratch + tile * pitch;
      run_stages(tables.down, memory);
      if (parts == 2) {
        separate_columns(tables, memory, spare);
        spread(tables, 2 * (block + tile) + 1, spare, middle);
      }
      spread(tables, parts * (block + tile), memory, middle);
    }
  }
}

template <class T>
void FourStepKernels<T>::stream_rows(const FourStepTables<T>& tables, T scale, Sink<T> sink,
                                     Range blocks, T* middle, T* scratch) {
  const Index all_rows = tables.down.schedule.length;
  const Index columns = tables.across.schedule.length;
  const Index pitch = tile_pitch(tables.across) * kSlot<T>;
  const auto factor = Pack<T>::constant(scale / static_cast<T>(tables.spacing));
  std::array<Root<T>, kTilesAbreast * Pack<T>::kLanes> bins;
  for (Index block = blocks.begin; block < blocks.end; block += kTilesAbreast) {
    const Index count = std::min(kTilesAbreast, blocks.end - block);
    for (Index tile = 0; tile < count; ++tile)
      transform_tile_of_rows(tables, middle + (block + tile) * pitch, scratch);
    const Index first = block_start<T>(block, tables.rows);
    const Index run = block_start<T>(block + count - 1, tables.rows) + Pack<T>::kLanes - first;
    for (Index k = 0; k < columns; ++k) {
      const T* const slot = middle + block * pitch + tables.across.output_slot[k] * kSlot<T>;
      const bool is_mirrored = tables.spacing == 2 && 2 * k >= columns;
      for (Index tile = 0; tile < count; ++tile) {
        const ComplexPack<T> bin = scaled(load_slot(slot + tile * pitch), factor);
        const Index at = block_start<T>(block + tile, tables.rows) - first;
        if (is_mirrored) {
          simd::store_interleaved(simd::reversed(bin.re), -simd::reversed(bin.im),
                                  &bins[run - Pack<T>::kLanes - at].re);
        } else {
          simd::store_interleaved(bin.re, bin.im, &bins[at].re);
        }
      }
      sink(is_mirrored ? (columns - k) * all_rows - (first + run - 1) : k * all_rows + first, run,
           bins.data());
    }
  }
}

template struct FourStepKernels<float>;
template struct FourStepKernels<double>;

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
