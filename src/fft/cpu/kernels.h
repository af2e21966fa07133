// What the FFT plans hand to their per-ISA kernels.
#pragma once

#include <array>
#include <optional>

#include "core/function_ref.h"
#include "core/range.h"
#include "fft/backend.h"
#include "fft/cpu/tables.h"
#include "fft/cpu/taps.h"
#include "simd/isa.h"

namespace twiddle::fft {

inline constexpr int kMostLanes = 16;

/// Signals that lie side by side go this many tiles at a time, so that each visit to a distant row
/// uses several cache lines.
inline constexpr Index kTilesAbreast = 4;

template <class T>
struct Scaling {
  Direction direction;
  T scale;
};

/// A tile's worth of signals, anywhere, and `tiles - 1` more at even distances. Lanes beyond the
/// batch repeat its last signal.
template <class T>
struct Lines {
  std::array<const T*, kMostLanes> in;
  std::array<T*, kMostLanes> out;
  Index in_stride;  ///< Between a signal's elements, counted in elements, as is `out_stride`.
  Index out_stride;
  Index tiles;
  Index in_advance;  ///< From one tile to the next, in scalars, as is `out_advance`.
  Index out_advance;
};

/// One complex signal. Point j is data[j * step] + i data[j * step + gap].
template <class T>
struct Signal {
  T* data;
  Index step = 2;
  Index gap = 1;

  operator Signal<const T>() const { return {data, step, gap}; }
};

/// The four-step FFT takes one signal as a matrix, so that its own parts fill the lanes. Point j is
/// in row j / columns. The columns are transformed, multiplied by twiddles and transposed into
/// `middle`; the rows are transformed there, and bin k leaves from row k % rows.
///
/// Both go a block of lanes at a time. A ragged last block overlaps the one before.
///
/// Real columns go in pairs, so a block is twice as wide and has two parts: its even columns and
/// its odd ones. Only the upper half of the rows is kept, since the rest mirrors it.
template <class T>
struct FourStepTables {
  FourStepTables(Index all_rows, Index columns, bool is_real, Index lanes);

  /// Tiles of the widest vectors go fewer at a time, to take no more room than others do.
  Index tiles_abreast() const {
    return !is_long ? 1 : is_wide ? kTilesAbreast / 2 / spacing : kTilesAbreast;
  }

  Tables<T> down;    ///< Along a column.
  Tables<T> across;  ///< Along a row.
  /// Rader's method needs several tiles of room, which `middle` cannot spare for every block. For
  /// such rows these are the real tables, and `across` only keeps them in order in `middle`.
  std::optional<Tables<T>> roomy_across;
  Index rows;     ///< Those that are kept.
  Index spacing;  ///< Between the columns in neighbouring lanes: 2 for a real signal, else 1.
  std::vector<Index> first_columns;  ///< Of each part.
  /// A short signal stays in cache. It has every twiddle in `lane_twiddles`, as
  /// [part][row][lane]. A long one has only the first part's, and those of the others are their
  /// products with `block_twiddles`, as [part][row].
  bool is_long;
  bool is_wide;
  /// Rows far from the cache are transformed by decimation in frequency, so that the first pass
  /// writes whole runs of `middle`. The two tables of slots in `across` have then changed places.
  bool has_rows_in_order = false;
  std::vector<Root<T>> lane_twiddles;
  std::vector<Root<T>> block_twiddles;
};

/// The FFT between two sets of taps. A complex one is that of `fft`'s pairs.
template <class T>
struct TappedTables {
  RealTables<T> fft;
  bool is_real;
};

/// Works out `count` scalars of a signal, from scalar `first` on. A complex point is two.
/// As many from `ahead` on will soon be wanted.
template <class T>
using Source = FunctionRef<void(Index first, Index count, T* scalars, Index ahead)>;

/// Takes `count` bins, from bin `first` on. Of a real signal they are those up to the middle. It
/// may be given a bin twice.
template <class T>
using Sink = FunctionRef<void(Index first, Index count, const Root<T>* bins)>;

/// Where several tiles share memory, they start this many slots apart. The odd one spreads them
/// over the cache's sets.
template <class T>
Index tile_pitch(const Tables<T>& tables) {
  return tables.slots | 1;
}

template <class T>
struct FftKernels {
  Index lanes;
  /// `scratch` holds one tile.
  void (*complex)(const Tables<T>&, Scaling<T>, const Lines<T>&, T* scratch);
  /// `scratch` holds one tile, and a slot for each bin.
  void (*real)(const RealTables<T>&, Scaling<T>, const Lines<T>&, T* scratch);
  /// The same for a large prime. `scratch` holds the tables' slots.
  void (*real_prime)(const RealRaderTables<T>&, Scaling<T>, const Lines<T>&, T* scratch);
  /// Real signals to as many real results. `scratch` is as for `real`.
  void (*tapped)(const TappedTables<T>&, const Taps<T>&, T scale, const Lines<T>&, T* scratch);

  /// `middle` holds a tile for each block of rows. `scratch` holds the tiles that go abreast, and
  /// one more for a real signal. It also holds one of `roomy_across`.
  void (*transform_columns)(const FourStepTables<T>&, Direction, Signal<const T> in, Range blocks,
                            T* middle, T* scratch);
  void (*transform_rows)(const FourStepTables<T>&, Scaling<T>, Signal<T> out, Range blocks,
                         T* middle, T* scratch);
  /// The same two passes, forward, on a signal that is never whole in memory.
  void (*stream_columns)(const FourStepTables<T>&, Source<T>, Range blocks, T* middle, T* scratch);
  void (*stream_rows)(const FourStepTables<T>&, T scale, Sink<T>, Range blocks, T* middle,
                      T* scratch);
  /// `untangle` for the pairs k and `half` - k, from k = 1 on. `out` may be `in`.
  void (*untangle)(const Root<T>* factors, Direction, Index half, Signal<const T> in,
                   Signal<T> out);
  /// From the transform of a real signal's pairs of samples to that of its cyclic convolution with
  /// a kernel, in place and but for bin 0: `untangle`, a product with `response`, and the way back.
  /// `half` is a multiple of twice the lanes.
  void (*filter_pairs)(const Root<T>* factors, const Root<T>* response, Index half, T* bins);
  /// out[j] = in[j] factors[j] for j below `count`; `conjugates` says which of `in` and `out` are
  /// conjugated, as bits 0 and 1.
  void (*multiply)(const Root<T>* factors, Index count, int conjugates, Signal<const T> in,
                   Signal<T> out);
};

template <class T>
const FftKernels<T>& widest_kernels() {
  return simd::widest_first<FftKernels<T>>().front();
}

/// The narrowest with a lane for each of `count`, or else the widest.
template <class T>
const FftKernels<T>& kernels_holding(Index count) {
  const FftKernels<T>* chosen = &widest_kernels<T>();
  for (const FftKernels<T>& kernels : simd::widest_first<FftKernels<T>>()) {
    if (kernels.lanes >= count) chosen = &kernels;
  }
  return *chosen;
}

}  // namespace twiddle::fft
