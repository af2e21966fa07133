// An axis with signals enough to give each SIMD lane its own.
#include <fmt/format.h>

#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fft/cpu/costs.h"
#include "fft/cpu/four_step.h"
#include "fft/cpu/kernels.h"
#include "fft/cpu/planner.h"
#include "fft/cpu/pre_post.h"

namespace twiddle::fft {
namespace {

constexpr Index kMostTileBytes = Index{4} << 20;

/// The widest that the signals fill, and that a dense array's contiguous runs can be loaded into.
template <class T>
const FftKernels<T>& kernels_for_lines(const AxisProblem& problem, Index parts) {
  const Index run = problem.abreast > 1 ? problem.abreast : parts * problem.length;
  const FftKernels<T>& filled = kernels_holding<T>(problem.signals);
  if (run >= filled.lanes) return filled;
  for (const FftKernels<T>& kernels : simd::widest_first<FftKernels<T>>()) {
    if (run % kernels.lanes == 0 || (problem.abreast == 1 && run > kernels.lanes)) return kernels;
  }
  return filled;
}

/// Deals the signals out to tiles, and leaves the transform of those to its subclass.
template <class T>
class LanesAxis : public AxisTransform {
 public:
  LanesAxis(const AxisProblem& problem, const FftKernels<T>& kernels)
      : problem_(problem), kernels_(kernels) {}

  void run(const AxisCall& call) const final {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const Index signals = batch.items();
    if (call.threads == 1)
      return run_signals(call, batch, 0, signals, reinterpret_cast<T*>(call.scratch));
    const Index share = round_up(ceil_div(signals, kTasksPerThread * call.threads), kernels_.lanes);
    parallel_for(ceil_div(signals, share), call.threads, [&](Index task, int slot) {
      run_signals(call, batch, task * share, std::min(signals, (task + 1) * share),
                  reinterpret_cast<T*>(call.scratch + slot * scratch_bytes(1)));
    });
  }

  Index scratch_bytes(int threads) const final {
    return threads * round_up(slots() * 2 * kernels_.lanes * Index{sizeof(T)}, kAlignment);
  }

 protected:
  const FftKernels<T>& kernels() const { return kernels_; }
  std::string description(const Tables<T>& tables) const {
    return fmt::format("complex {}, {} signals per tile", to_string(tables.schedule),
                       kernels_.lanes);
  }

 private:
  virtual void run_tiles(Scaling<T> scaling, const Lines<T>& lines, T* scratch) const = 0;
  /// Those of a thread's scratch.
  virtual Index slots() const = 0;

  void run_signals(const AxisCall& call, const Batch& batch, Index first, Index end,
                   T* scratch) const {
    const Batch::Axis inner = batch.innermost();
    const Index lanes = kernels_.lanes;
    const Index in_scalars = call.in.element_bytes / Index{sizeof(T)};
    const Index out_scalars = call.out.element_bytes / Index{sizeof(T)};
    Lines<T> lines;
    lines.in_stride = call.in.layout.strides()[problem_.axis];
    lines.out_stride = call.out.layout.strides()[problem_.axis];
    lines.in_advance = lanes * inner.in_stride * in_scalars;
    lines.out_advance = lanes * inner.out_stride * out_scalars;
    for (; first < end; first += lines.tiles * lanes) {
      const Index in_row = std::min(end - first, inner.extent - first % inner.extent);
      Batch::Offsets at = batch.offsets(first);
      for (Index lane = 0; lane < lanes; ++lane) {
        if (lane >= in_row && first + lane < end) at = batch.offsets(first + lane);
        lines.in[lane] = reinterpret_cast<const T*>(call.in.data) + at.in * in_scalars;
        lines.out[lane] = reinterpret_cast<T*>(call.out.data) + at.out * out_scalars;
        if (lane + 1 < in_row) at = {at.in + inner.in_stride, at.out + inner.out_stride};
      }
      lines.tiles = std::max<Index>(in_row / lanes, 1);
      run_tiles({call.direction, static_cast<T>(call.scale)}, lines, scratch);
    }
  }

  AxisProblem problem_;
  const FftKernels<T>& kernels_;
};

template <class T>
class ComplexLanes final : public LanesAxis<T> {
 public:
  ComplexLanes(const AxisProblem& problem, const FftKernels<T>& kernels)
      : LanesAxis<T>(problem, kernels), tables_(problem.length) {}

  Index table_bytes() const override { return tables_.bytes(); }
  std::string describe() const override { return this->description(tables_); }

 private:
  void run_tiles(Scaling<T> scaling, const Lines<T>& lines, T* scratch) const override {
    this->kernels().complex(tables_, scaling, lines, scratch);
  }
  Index slots() const override { return tables_.slots; }

  Tables<T> tables_;
};

template <class T>
class RealLanes final : public LanesAxis<T> {
 public:
  RealLanes(const AxisProblem& problem, const FftKernels<T>& kernels)
      : LanesAxis<T>(problem, kernels), tables_(problem.length) {}

  Index table_bytes() const override { return tables_.bytes(); }
  std::string describe() const override { return this->description(tables_.complex); }

 private:
  void run_tiles(Scaling<T> scaling, const Lines<T>& lines, T* scratch) const override {
    this->kernels().real(tables_, scaling, lines, scratch);
  }
  Index slots() const override { return tables_.complex.slots + tables_.bins(); }

  RealTables<T> tables_;
};

template <class T>
class RealPrimeLanes final : public LanesAxis<T> {
 public:
  RealPrimeLanes(const AxisProblem& problem, const FftKernels<T>& kernels)
      : LanesAxis<T>(problem, kernels), tables_(problem.length) {}

  Index table_bytes() const override { return tables_.bytes(); }
  std::string describe() const override {
    return fmt::format("Rader's method through {}", this->description(tables_.inner));
  }

 private:
  void run_tiles(Scaling<T> scaling, const Lines<T>& lines, T* scratch) const override {
    this->kernels().real_prime(tables_, scaling, lines, scratch);
  }
  Index slots() const override { return tables_.slots(); }

  RealRaderTables<T> tables_;
};

template <class T>
class TappedLanes final : public LanesAxis<T> {
 public:
  TappedLanes(const AxisProblem& problem, const FftKernels<T>& kernels,
              const RealPrePostPair<T>& pre_posts, Index scalars)
      : LanesAxis<T>(problem, kernels),
        tables_{RealTables<T>(scalars), pre_posts.is_real},
        forward_(pre_posts.forward->taps(problem.length, scalars, pre_posts.is_real)),
        inverse_(pre_posts.inverse->taps(problem.length, scalars, pre_posts.is_real)) {}

  Index table_bytes() const override {
    return tables_.fft.bytes() + 2 * (bytes_of(forward_.scalars) + bytes_of(forward_.results));
  }
  std::string describe() const override {
    return fmt::format("through {}", this->description(tables_.fft.complex));
  }

 private:
  void run_tiles(Scaling<T> scaling, const Lines<T>& lines, T* scratch) const override {
    this->kernels().tapped(tables_, scaling.direction == Direction::forward ? forward_ : inverse_,
                           scaling.scale, lines, scratch);
  }
  Index slots() const override { return tables_.fft.complex.slots + tables_.fft.bins(); }

  TappedTables<T> tables_;
  Taps<T> forward_;
  Taps<T> inverse_;
};

bool fits_a_tile(Index points, Index slot_bytes) {
  return points * slot_bytes <= kMostTileBytes && largest_factor(points) <= kLargestPrimeInTile;
}

}  // namespace

template <class T>
std::unique_ptr<AxisTransform> make_tapped_axis(const AxisProblem& problem,
                                                const RealPrePostPair<T>& pre_posts) {
  const FftKernels<T>& kernels = kernels_for_lines<T>(problem, 1);
  const Index scalars = pre_posts.is_real ? pre_posts.length : 2 * pre_posts.length;
  const bool is_wide = 2 * kernels.lanes >= widest_kernels<T>().lanes;
  const bool fills_lanes =
      4 * problem.signals >= 3 * kernels.lanes && (is_wide || scalars <= longest_in_few_lanes<T>());
  // The samples are staged beside the tile, which doubles its size.
  if (!fills_lanes || !fits_a_tile(scalars, 4 * kernels.lanes * sizeof(T))) return nullptr;
  return std::make_unique<TappedLanes<T>>(problem, kernels, pre_posts, scalars);
}

template <class T>
void offer_lanes(const AxisProblem& problem, Candidates& candidates) {
  const FftKernels<T>& kernels = kernels_for_lines<T>(problem, problem.is_real ? 1 : 2);
  const Index lanes = kernels.lanes;
  const Index points = problem.points();
  const Index tile_bytes = points * 2 * lanes * Index{sizeof(T)};
  if (!fits_a_tile(points, 2 * lanes * Index{sizeof(T)})) return;
  const auto passes = static_cast<double>(make_schedule(points).stages.size() + 2);
  const Index register_bytes = lanes * Index{sizeof(T)};
  const double shuffles = (register_bytes > 32 ? 6.5 : 4) + (problem.is_real ? 1 : 0);
  const double per_register =
      (stages_cost(points) + shuffles) * width_cost(register_bytes) +
      passes * cache_cost((problem.is_real ? 2 : 1) * tile_bytes, register_bytes);
  const Index element_bytes = (problem.is_real ? 1 : 2) * Index{sizeof(T)};
  const double scattered = problem.abreast == 1 ? 0
                           : problem.abreast < lanes
                               ? kGatherCost
                               : strip_cost(problem.signals * problem.length * element_bytes,
                                            lanes * element_bytes, element_bytes) /
                                     2;
  const Index signals = std::max<Index>(problem.signals, 1);
  const double registers = static_cast<double>(2 * points * ceil_div(signals, lanes)) /
                           static_cast<double>(problem.length * signals);
  const double call = 150 / static_cast<double>(problem.length * signals);
  const bool is_real_prime = problem.is_real && largest_factor(problem.length) == problem.length &&
                             needs_rader(problem.length);
  candidates.push_back({per_register * registers / (is_real_prime ? 2 : 1) + scattered + call,
                        [problem, is_real_prime, &kernels]() -> std::unique_ptr<AxisTransform> {
                          if (is_real_prime)
                            return std::make_unique<RealPrimeLanes<T>>(problem, kernels);
                          if (problem.is_real)
                            return std::make_unique<RealLanes<T>>(problem, kernels);
                          return std::make_unique<ComplexLanes<T>>(problem, kernels);
                        }});
}

template std::unique_ptr<AxisTransform> make_tapped_axis(const AxisProblem&,
                                                         const RealPrePostPair<float>&);
template std::unique_ptr<AxisTransform> make_tapped_axis(const AxisProblem&,
                                                         const RealPrePostPair<double>&);
template void offer_lanes<float>(const AxisProblem&, Candidates&);
template void offer_lanes<double>(const AxisProblem&, Candidates&);

}  // namespace twiddle::fft
