// A `PrePost` along an axis, for one signal after another.
#include <fmt/format.h>

#include "core/memory.h"
#include "fft/cpu/gathered_axis.h"
#include "fft/cpu/planner.h"
#include "fft/cpu/pre_post.h"
#include "fft/cpu/serial_axis.h"
#include "fft/cpu/signal_transform.h"

namespace twiddle::fft {
namespace {

constexpr Index kLongestInChunks = Index{1} << 16;
constexpr Index kMostChunkScalars = Index{1} << 16;

template <class T>
class StreamedAxis final : public SerialAxis<T> {
 public:
  StreamedAxis(const AxisProblem& problem, PrePostPair<T> pre_posts)
      : SerialAxis<T>(problem),
        pre_posts_(std::move(pre_posts)),
        transform_(make_streamed_transform<T>(pre_posts_.length, pre_posts_.is_real)) {}

  Index table_bytes() const override { return pre_posts_.table_bytes + transform_->table_bytes(); }
  std::string describe() const override {
    return fmt::format("{} {}, {}", pre_posts_.is_real ? "real" : "complex", pre_posts_.length,
                       transform_->describe());
  }

 private:
  Index scratch_size(int threads) const override { return transform_->scratch_size(threads); }

  void run_one(Scaling<T> scaling, Line<T> in, Line<T> out, int threads,
               T* scratch) const override {
    const PrePost<T>& pre_post = pre_posts_[scaling.direction];
    transform_->run(
        scaling.scale,
        [&](Index first, Index count, T* scalars, Index ahead) {
          if (ahead > first) pre_post.prefetch(in, ahead, count);
          pre_post.gather(in, first, count, scalars);
        },
        [&](Index first, Index count, const Root<T>* bins) {
          pre_post.scatter(out, first, count, bins);
        },
        threads, scratch);
  }

  PrePostPair<T> pre_posts_;
  std::unique_ptr<StreamedTransform<T>> transform_;
};

template <class T>
class ChunkedAxis final : public AxisTransform {
 public:
  ChunkedAxis(const AxisProblem& problem, PrePostPair<T> pre_posts)
      : problem_(problem),
        pre_posts_(std::move(pre_posts)),
        chunk_(std::clamp<Index>(std::min(problem.signals, kMostChunkScalars / pre_posts_.length),
                                 1, kMostLanes)),
        inner_problem_(AxisProblem::of({chunk_, pre_posts_.length}, 1, pre_posts_.is_real)),
        inner_(make_fourier_axis<T>(inner_problem_)),
        work_bytes_(round_up(chunk_ * inner_problem_.bins() * Index{sizeof(Root<T>)}, kAlignment)) {
  }

  void run(const AxisCall& call) const override {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const PrePost<T>& pre_post = pre_posts_[call.direction];
    const Index scalars = pre_posts_.is_real ? pre_posts_.length : 2 * pre_posts_.length;
    parallel_for(ceil_div(batch.items(), chunk_), teams(call.threads), [&](Index task, int slot) {
      std::byte* const memory = call.scratch + slot * slot_bytes();
      const Index first = task * chunk_;
      const Index count = std::min(chunk_, batch.items() - first);
      const View<T> signals(reinterpret_cast<T*>(memory), {count, scalars});
      const View<Root<T>> bins(
          reinterpret_cast<Root<T>*>(memory + (pre_posts_.is_real ? work_bytes_ : 0)),
          {count, inner_problem_.bins()});
      for (Index row = 0; row < count; ++row) {
        pre_post.gather(problem_.line<T>(call.in, batch.offsets(first + row).in), 0, scalars,
                        &signals(row, 0));
      }
      inner_->run({Direction::forward, call.scale,
                   pre_posts_.is_real ? UntypedView(signals) : UntypedView(bins), bins, 1,
                   memory + 2 * work_bytes_});
      for (Index row = 0; row < count; ++row) {
        pre_post.scatter(problem_.line<T>(call.out, batch.offsets(first + row).out), 0,
                         inner_problem_.bins(), &bins(row, 0));
      }
    });
  }

  Index scratch_bytes(int threads) const override { return teams(threads) * slot_bytes(); }
  Index table_bytes() const override { return pre_posts_.table_bytes + inner_->table_bytes(); }
  std::string describe() const override { return "through " + inner_->describe(); }

 private:
  int teams(int threads) const {
    return static_cast<int>(std::clamp<Index>(ceil_div(problem_.signals, chunk_), 1, threads));
  }
  Index slot_bytes() const { return 2 * work_bytes_ + inner_->scratch_bytes(1); }

  AxisProblem problem_;
  PrePostPair<T> pre_posts_;
  Index chunk_;  // The signals that go through the FFT together.
  AxisProblem inner_problem_;
  std::unique_ptr<AxisTransform> inner_;
  Index work_bytes_;
};

}  // namespace

template <class T>
std::unique_ptr<AxisTransform> make_streamed_axis(const AxisProblem& problem,
                                                  PrePostPair<T> pre_posts) {
  return std::make_unique<StreamedAxis<T>>(problem, std::move(pre_posts));
}

template <class T>
std::unique_ptr<AxisTransform> make_pre_post_axis(const AxisProblem& problem,
                                                  const RealPrePostPair<T>& pre_posts) {
  if (auto tapped = make_tapped_axis(problem, pre_posts)) return tapped;
  const auto make = [&](const AxisProblem& along) -> std::unique_ptr<AxisTransform> {
    if (pre_posts.length > kLongestInChunks) return make_streamed_axis(along, pre_posts.general());
    return std::make_unique<ChunkedAxis<T>>(along, pre_posts.general());
  };
  return problem.abreast > 1 ? make_gathered_axis<T>(problem, make) : make(problem);
}

template std::unique_ptr<AxisTransform> make_streamed_axis(const AxisProblem&, PrePostPair<float>);
template std::unique_ptr<AxisTransform> make_streamed_axis(const AxisProblem&, PrePostPair<double>);
template std::unique_ptr<AxisTransform> make_pre_post_axis(const AxisProblem&,
                                                           const RealPrePostPair<float>&);
template std::unique_ptr<AxisTransform> make_pre_post_axis(const AxisProblem&,
                                                           const RealPrePostPair<double>&);

}  // namespace twiddle::fft
