#include "fft/cpu/four_step.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

/// With its twiddles, its middle and its output, a signal this large fills a second-level cache.
constexpr Index kMostShortBytes = Index{128} << 10;

/// With as many rows as lanes, the first pass stays in registers. The rest is then one tile as
/// large as the signal, which has to fit the first-level cache.
constexpr Index kMostBytesInOneTile = Index{32} << 10;

/// Passes over the tile, counting idle lanes, and a little for each that outgrows the first-level
/// cache.
double cost_of(Index length, Index others, Index lanes) {
  const auto passes = static_cast<double>(make_schedule(length).stages.size() + 2);
  const double idle = static_cast<double>(round_up(others, lanes)) / static_cast<double>(others);
  return passes * idle * (1 + 0.01 * std::sqrt(static_cast<double>(length)));
}

template <class T>
Index tiles_size(const Tables<T>& tables, Index count, Index lanes) {
  return round_up(count * tile_pitch(tables) * 2 * lanes, kAlignment / Index{sizeof(T)});
}

/// A ragged block writes what its neighbour does, so the two stay in one task.
template <class Body>
void for_blocks(Index extent, Index width, int threads, const Body& body) {
  const Index all = ceil_div(extent, width);
  if (threads == 1) return body(Range{0, all}, 0);
  const Index whole = extent / width;
  const Index share = round_up(ceil_div(whole, kTasksPerThread * threads), kTilesAbreast);
  parallel_for(ceil_div(whole, share), threads, [&](Index task, int slot) {
    const Index end = (task + 1) * share;
    body(Range{task * share, end < whole ? end : all}, slot);
  });
}

/// A real signal has twice the `lanes`.
template <class T>
std::optional<Index> choose_rows(Index length, Index lanes, bool is_real) {
  if (!is_real && length % lanes == 0 && length >= lanes * lanes &&
      length * Index{sizeof(Root<T>)} <= kMostBytesInOneTile) {
    return lanes;
  }
  std::optional<Index> best;
  double least = 0;
  for (Index rows = lanes; rows * rows <= length; ++rows) {
    if (length % rows != 0) continue;
    const double cost = cost_of(rows, length / rows, lanes) + cost_of(length / rows, rows, lanes);
    if (best && cost >= least) continue;
    best = rows;
    least = cost;
  }
  return best;
}

}  // namespace

template <class T>
std::optional<FourStepShape<T>> choose_four_step(Index length, bool is_real) {
  if (largest_factor(length) > kLargestPrimeInTile) return std::nullopt;
  for (const FftKernels<T>& kernels : simd::widest_first<FftKernels<T>>()) {
    if (const auto rows = choose_rows<T>(length, (is_real ? 2 : 1) * kernels.lanes, is_real))
      return FourStepShape<T>{&kernels, *rows, length / *rows, is_real};
    if (length > longest_in_few_lanes<T>()) break;
  }
  return std::nullopt;
}

template <class T>
FourStepTables<T>::FourStepTables(Index all_rows, Index columns, bool is_real, Index lanes)
    : down(all_rows),
      across(columns),
      rows(is_real ? all_rows / 2 + 1 : all_rows),
      spacing(is_real ? 2 : 1),
      is_long(rows * columns * 2 * Index{sizeof(T)} > kMostShortBytes),
      is_wide(lanes * sizeof(T) > 32) {
  if (std::ranges::any_of(across.stages,
                          [](const auto& stage) { return stage.rader != nullptr; })) {
    roomy_across = across;
    across.stages.clear();
    across.slots = columns;
    std::iota(across.input_slot.begin(), across.input_slot.end(), 0);
    across.output_slot = across.input_slot;
  } else if (is_long) {
    has_rows_in_order = true;
    std::swap(across.input_slot, across.output_slot);
  }
  const Index width = spacing * lanes;
  const Index parts = spacing * ceil_div(columns, width);
  if (is_long) block_twiddles.reserve(parts * rows);
  lane_twiddles.resize((is_long ? 1 : parts) * rows * lanes);
  Root<T>* next = lane_twiddles.data();
  const RootTable<T> root(all_rows * columns);
  for (Index part = 0; part < parts; ++part) {
    const Index first = std::min(part / spacing * width, columns - width) + part % spacing;
    first_columns.push_back(first);
    for (Index row = 0; row < rows; ++row) {
      if (is_long) block_twiddles.push_back(root(row * first));
      if (is_long && part > 0) continue;
      for (Index lane = 0; lane < lanes; ++lane) *next++ = root(row * (first + spacing * lane));
    }
  }
}

template <class T>
FourStep<T>::FourStep(const FourStepShape<T>& shape)
    : kernels_(*shape.kernels), tables_(shape.rows, shape.columns, shape.is_real, kernels_.lanes) {
  const Index lanes = kernels_.lanes;
  middle_size_ = tiles_size(tables_.across, ceil_div(tables_.rows, lanes), lanes);
  slot_size_ = tiles_size(tables_.down, tables_.tiles_abreast() + (shape.is_real ? 1 : 0), lanes);
  if (tables_.roomy_across)
    slot_size_ = std::max(slot_size_, tiles_size(*tables_.roomy_across, 1, lanes));
}

template <class T>
void FourStep<T>::run(Pass columns, Pass rows, int threads, T* scratch) const {
  for_blocks(tables_.across.schedule.length, tables_.spacing * kernels_.lanes, threads,
             [&](Range blocks, int slot) {
               columns(blocks, scratch, scratch + middle_size_ + slot * slot_size_);
             });
  for_blocks(tables_.rows, kernels_.lanes, threads, [&](Range blocks, int slot) {
    rows(blocks, scratch, scratch + middle_size_ + slot * slot_size_);
  });
}

template <class T>
Index FourStep<T>::table_bytes() const {
  return tables_.down.bytes() + tables_.across.bytes() + bytes_of(tables_.lane_twiddles) +
         bytes_of(tables_.block_twiddles) +
         (tables_.roomy_across ? tables_.roomy_across->bytes() : 0);
}

template <class T>
std::string FourStep<T>::describe() const {
  return fmt::format("four-step, [{}] by [{}] on {} lanes", to_string(tables_.down.schedule),
                     to_string(tables_.across.schedule), kernels_.lanes);
}

template std::optional<FourStepShape<float>> choose_four_step<float>(Index, bool);
template std::optional<FourStepShape<double>> choose_four_step<double>(Index, bool);
template class FourStep<float>;
template class FourStep<double>;

}  // namespace twiddle::fft
