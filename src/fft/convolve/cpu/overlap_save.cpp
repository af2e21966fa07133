// Each block is loaded with its padding, transformed, multiplied and transformed back while it
// stays in cache.
#include <complex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/arena.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "core/quotas.h"
#include "core/scratch.h"
#include "fft/convolve/cpu/cyclic_filter.h"
#include "fft/convolve/cpu/plane_filter.h"
#include "fft/convolve/problem.h"

namespace twiddle::fft {
namespace {

constexpr Index kLeastResultsPerThread = Index{1} << 15;

/// A `Filter` convolves `kTogether` blocks, which follow each other in memory, in place.
template <class T, class Filter>
class OverlapSave final : public ConvolutionBackend {
 public:
  explicit OverlapSave(const ConvolutionProblem& problem)
      : arrangement_(problem),
        blocks_(Filter::blocks_for(arrangement_)),
        block_(fitting(arrangement_.transform(blocks_))),
        filter_(block_),
        samples_(block_.shape),
        batch_(arrangement_.out.leading(arrangement_.batch_rank())) {
    for (const Blocks& along : blocks_) blocks_per_item_ *= along.count;
  }

  void run(const UntypedView& a, const UntypedView& b, const UntypedView& out,
           const RunOptions& options) const override {
    const Arrangement::Views views = arrangement_.arrange(a, b, out);
    const int threads = threads_for(options.threads);
    const int teams = side_by_side(threads);
    const Scratch scratch(workspace_bytes(threads), options.workspace);
    // One share for each team, so that it transforms a kernel only once.
    const Index all = batch_.elements() * tasks_per_item();
    parallel_for(teams, teams, [&](Index team, int slot) {
      run_blocks(views, {all * team / teams, all * (team + 1) / teams}, teams == 1 ? threads : 1,
                 scratch.data() + slot * team_bytes(1));
    });
  }

  Index workspace_bytes(int most) const override {
    const int threads = threads_for(most);
    const int teams = side_by_side(threads);
    return teams * team_bytes(teams == 1 ? threads : 1);
  }
  Index table_bytes() const override { return filter_.table_bytes(); }
  std::string schedule() const override {
    return fmt::format("{} blocks of {}; {}", blocks_per_item_, fmt::join(block_.shape, " x "),
                       filter_.schedule());
  }

 private:
  static constexpr Index kTogether = Filter::kTogether;
  /// One index for each convolved axis.
  using Place = std::array<Index, Shape::kMaxRank>;

  static Problem fitting(Problem block) {
    require_memory(checked_product(block.shape.elements(), 4 * sizeof(T)), "the convolution");
    return block;
  }

  Index tasks_per_item() const { return ceil_div(blocks_per_item_, kTogether); }
  int threads_for(int most) const {
    return static_cast<int>(std::clamp<Index>(arrangement_.out.elements() / kLeastResultsPerThread,
                                              1, resolve_threads(most)));
  }
  /// With blocks enough, each thread takes its own. Otherwise all share each one, if they can.
  int side_by_side(int threads) const {
    const Index tasks = batch_.elements() * tasks_per_item();
    return tasks >= threads        ? threads
           : Filter::kSharesBlocks ? 1
                                   : static_cast<int>(std::max<Index>(tasks, 1));
  }
  Index team_bytes(int threads) const {
    return Arena::bytes<T>(kTogether * samples_.size()) + filter_.scratch_bytes(threads);
  }

  void run_blocks(const Arrangement::Views& views, Range range, int threads,
                  std::byte* scratch) const {
    Arena arena(scratch);
    T* const blocks = arena.take<T>(kTogether * samples_.size()).data();
    std::byte* const rest = arena.take<std::byte>(0).data();
    const UntypedView samples = View<T>(blocks, samples_);
    const auto clear_from = [&](Index i) {
      std::fill(blocks + i * samples_.size(), blocks + kTogether * samples_.size(), T{});
    };
    const T* transformed_kernel = nullptr;
    for (Index task = range.begin; task < range.end; ++task) {
      const Index item = task / tasks_per_item();
      if (const T* kernel = item_of(views.kernel, item); kernel != transformed_kernel) {
        load(views.kernel.layout, 0, kernel, Place{}, blocks);
        clear_from(1);
        filter_.set_kernel(rest, samples, threads);
        transformed_kernel = kernel;
      }
      const Index first = task % tasks_per_item() * kTogether;
      const Index count = std::min(kTogether, blocks_per_item_ - first);
      for (Index i = 0; i < count; ++i)
        load(views.signal.layout, 0, item_of(views.signal, item), start_of(first + i).sample,
             blocks + i * samples_.size());
      clear_from(count);
      filter_.run(rest, samples, threads);
      for (Index i = 0; i < count; ++i)
        store(views.out.layout, 0, blocks + i * samples_.size(), start_of(first + i).result,
              item_of(views.out, item));
    }
  }

  struct Start {
    Place sample;
    Place result;
  };
  Start start_of(Index block) const {
    Start start;
    for (Index i = std::ssize(blocks_) - 1; i >= 0; block /= blocks_[i--].count) {
      start.result[i] = block % blocks_[i].count * blocks_[i].step;
      start.sample[i] = blocks_[i].first + start.result[i];
    }
    return start;
  }

  T* item_of(const UntypedView& view, Index item) const {
    T* start = reinterpret_cast<T*>(view.data);
    for (int axis = batch_.rank() - 1; axis >= 0; item /= batch_[axis--]) {
      if (view.layout.shape()[axis] > 1) start += item % batch_[axis] * view.layout.strides()[axis];
    }
    return start;
  }

  /// Fills a block from convolved axis `i` on, with zeros where it reaches past the array.
  void load(const Layout& layout, int i, const T* from, const Place& first, T* to) const {
    const Index stride = layout.strides()[batch_.rank() + i];
    const Index length = blocks_[i].length;
    const Index inner = samples_.strides()[i];
    const Index begin = std::clamp<Index>(-first[i], 0, length);
    const Index end = std::clamp(layout.shape()[batch_.rank() + i] - first[i], begin, length);
    std::fill(to, to + begin * inner, T{});
    if (i + 1 < samples_.rank()) {
      for (Index j = begin; j < end; ++j)
        load(layout, i + 1, from + (first[i] + j) * stride, first, to + j * inner);
    } else if (begin < end) {
      copy_run(from + (first[i] + begin) * stride, stride, end - begin, to + begin, 1);
    }
    std::fill(to + end * inner, to + length * inner, T{});
  }

  void store(const Layout& layout, int i, const T* from, const Place& first, T* to) const {
    const Index stride = layout.strides()[batch_.rank() + i];
    const Index inner = samples_.strides()[i];
    const Index count = std::min(blocks_[i].step, layout.shape()[batch_.rank() + i] - first[i]);
    from += blocks_[i].skipped * inner;
    to += first[i] * stride;
    if (i + 1 == samples_.rank()) return copy_run(from, 1, count, to, stride);
    for (Index j = 0; j < count; ++j)
      store(layout, i + 1, from + j * inner, first, to + j * stride);
  }

  static void copy_run(const T* from, Index from_step, Index count, T* to, Index to_step) {
    if (from_step == 1 && to_step == 1) {
      std::copy_n(from, count, to);
    } else {
      for (Index j = 0; j < count; ++j) to[j * to_step] = from[j * from_step];
    }
  }

  Arrangement arrangement_;
  std::vector<Blocks> blocks_;
  Problem block_;
  Filter filter_;
  Layout samples_;
  Shape batch_;
  Index blocks_per_item_ = 1;
};

template <class Real>
std::unique_ptr<ConvolutionBackend> make_overlap_save(const ConvolutionProblem& problem) {
  using Complex = std::complex<Real>;
  if (problem.is_complex)
    return std::make_unique<OverlapSave<Complex, CyclicFilter<Real>>>(problem);
  if (PlaneFilter<Real>::suits(Arrangement(problem)))
    return std::make_unique<OverlapSave<Real, PlaneFilter<Real>>>(problem);
  return std::make_unique<OverlapSave<Real, CyclicFilter<Real>>>(problem);
}

}  // namespace

std::unique_ptr<ConvolutionBackend> make_cpu_convolution(const ConvolutionProblem& problem) {
  return (problem.is_double ? make_overlap_save<double> : make_overlap_save<float>)(problem);
}

}  // namespace twiddle::fft
