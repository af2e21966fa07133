// One signal as a matrix: Bailey's four steps, in two passes over memory.
#include <cmath>

#include <fmt/core.h>

#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fft/cpu/axis.h"
#include "fft/cpu/signal_transform.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

/// With its twiddles, its middle and its output, a signal this large fills a second-level cache.
constexpr Index kMostShortBytes = Index{128} << 10;

/// Passes over the tile, counting idle lanes, and a little for each that outgrows the first-level
/// cache.
double cost_of(Index length, Index others, Index lanes) {
  const auto passes = static_cast<double>(make_schedule(length).stages.size() + 2);
  const double idle = static_cast<double>(round_up(others, lanes)) / static_cast<double>(others);
  return passes * idle * (1 + 0.01 * std::sqrt(static_cast<double>(length)));
}

template <class T>
class Fold final : public SignalTransform<T> {
 public:
  Fold(Index rows, Index columns)
      : tables_(rows, columns),
        middle_size_(tiles_size(tables_.across, ceil_div(rows, kernels_.lanes))),
        slot_size_(tiles_size(tables_.down, tables_.is_long ? kTilesAbreast : 1)) {}

  void run(Scaling<T> scaling, Signal<const T> in, Signal<T> out, int threads,
           T* scratch) const override {
    for_blocks(tables_.across.schedule.length, threads, [&](Blocks blocks, int slot) {
      kernels_.fold_columns(tables_, scaling.direction, in, blocks, scratch,
                            scratch + middle_size_ + slot * slot_size_);
    });
    for_blocks(tables_.down.schedule.length, threads, [&](Blocks blocks, int /*slot*/) {
      kernels_.fold_rows(tables_, scaling, out, blocks, scratch);
    });
  }

  Index scratch_size(int threads) const override { return middle_size_ + threads * slot_size_; }

  Index table_bytes() const override {
    return tables_.down.bytes() + tables_.across.bytes() + bytes_of(tables_.lane_twiddles) +
           bytes_of(tables_.block_twiddles);
  }

  std::string describe() const override {
    return fmt::format("folded into [{}] by [{}]", to_string(tables_.down.schedule),
                       to_string(tables_.across.schedule));
  }

 private:
  Index tiles_size(const Tables<T>& tables, Index count) const {
    return round_up(count * tile_pitch(tables) * 2 * kernels_.lanes, kAlignment / Index{sizeof(T)});
  }

  /// A ragged block writes what its neighbour does, so the two stay in one task.
  template <class Body>
  void for_blocks(Index extent, int threads, const Body& body) const {
    const Index all = ceil_div(extent, kernels_.lanes);
    if (threads == 1) return body(Blocks{0, all}, 0);
    const Index whole = extent / kernels_.lanes;
    const Index share = round_up(ceil_div(whole, kTasksPerThread * threads), kTilesAbreast);
    parallel_for(ceil_div(whole, share), threads, [&](Index task, int slot) {
      const Index end = (task + 1) * share;
      body(Blocks{task * share, end < whole ? end : all}, slot);
    });
  }

  const FftKernels<T>& kernels_ = fft_kernels<T>();
  FoldTables<T> tables_;
  Index middle_size_;
  Index slot_size_;
};

}  // namespace

template <class T>
FoldTables<T>::FoldTables(Index rows, Index columns)
    : down(rows),
      across(columns),
      is_long(rows * columns * 2 * Index{sizeof(T)} > kMostShortBytes) {
  const Index lanes = fft_kernels<T>().lanes;
  const Index blocks = ceil_div(columns, lanes);
  if (is_long) block_twiddles.reserve(blocks * rows);
  const RootTable<T> root(rows * columns);
  for (Index block = 0; block < blocks; ++block) {
    const Index first = std::min(block * lanes, columns - lanes);
    for (Index row = 0; row < rows; ++row) {
      if (is_long) block_twiddles.push_back(root(row * first));
      if (is_long && block > 0) continue;
      for (Index lane = 0; lane < lanes; ++lane)
        lane_twiddles.push_back(root(row * (first + lane)));
    }
  }
}

std::optional<Index> choose_fold(Index length, Index lanes) {
  if (largest_factor(length) > kLargestPrimeInTile) return std::nullopt;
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

template <class T>
std::unique_ptr<SignalTransform<T>> make_fold(Index rows, Index columns) {
  return std::make_unique<Fold<T>>(rows, columns);
}

template std::unique_ptr<SignalTransform<float>> make_fold(Index, Index);
template std::unique_ptr<SignalTransform<double>> make_fold(Index, Index);

}  // namespace twiddle::fft
