// The two ways to run a `Wiring` along an axis.
#include <fmt/core.h>

#include "core/memory.h"
#include "fft/cpu/serial_axis.h"
#include "fft/cpu/signal_transform.h"
#include "fft/cpu/wiring.h"

namespace twiddle::fft {
namespace {

constexpr Index kLongestInChunks = 4096;

template <class T>
class StreamedAxis final : public SerialAxis<T> {
 public:
  StreamedAxis(const AxisProblem& problem, Wirings<T> wirings)
      : SerialAxis<T>(problem),
        wirings_(std::move(wirings)),
        transform_(make_streamed_transform<T>(wirings_.length, wirings_.is_real)) {}

  Index table_bytes() const override { return wirings_.table_bytes + transform_->table_bytes(); }
  std::string describe() const override {
    return fmt::format("{} {}, {}", wirings_.is_real ? "real" : "complex", wirings_.length,
                       transform_->describe());
  }

 private:
  Index scratch_size(int threads) const override { return transform_->scratch_size(threads); }

  void run_one(Scaling<T> scaling, Line<T> in, Line<T> out, int threads,
               T* scratch) const override {
    const Wiring<T>& wiring = wirings_[scaling.direction];
    transform_->run(
        scaling.scale,
        [&](Index first, Index count, T* scalars) { wiring.gather(in, first, count, scalars); },
        [&](Index first, Index count, const Root<T>* bins) {
          wiring.scatter(out, first, count, bins);
        },
        threads, scratch);
  }

  Wirings<T> wirings_;
  std::unique_ptr<StreamedTransform<T>> transform_;
};

template <class T>
class ChunkedAxis final : public AxisTransform {
 public:
  ChunkedAxis(const AxisProblem& problem, Wirings<T> wirings)
      : problem_(problem),
        wirings_(std::move(wirings)),
        chunk_(std::clamp<Index>(problem.signals, 1, kMostLanes)),
        inner_problem_(AxisProblem::of({chunk_, wirings_.length}, 1, wirings_.is_real)),
        inner_(make_fourier_axis<T>(inner_problem_)),
        work_bytes_(round_up(chunk_ * inner_problem_.bins() * Index{sizeof(Root<T>)}, kAlignment)) {
  }

  void run(const AxisCall& call) const override {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const Wiring<T>& wiring = wirings_[call.direction];
    const Index scalars = wirings_.is_real ? wirings_.length : 2 * wirings_.length;
    parallel_for(ceil_div(batch.items(), chunk_), teams(call.threads), [&](Index task, int slot) {
      std::byte* const memory = call.scratch + slot * slot_bytes();
      const Index first = task * chunk_;
      const Index count = std::min(chunk_, batch.items() - first);
      const View<T> signals(reinterpret_cast<T*>(memory), {count, scalars});
      const View<Root<T>> bins(
          reinterpret_cast<Root<T>*>(memory + (wirings_.is_real ? work_bytes_ : 0)),
          {count, inner_problem_.bins()});
      for (Index row = 0; row < count; ++row) {
        wiring.gather(problem_.line<T>(call.in, batch.offsets(first + row).in), 0, scalars,
                      &signals(row, 0));
      }
      inner_->run({Direction::forward, call.scale,
                   wirings_.is_real ? UntypedView(signals) : UntypedView(bins), bins, 1,
                   memory + 2 * work_bytes_});
      for (Index row = 0; row < count; ++row) {
        wiring.scatter(problem_.line<T>(call.out, batch.offsets(first + row).out), 0,
                       inner_problem_.bins(), &bins(row, 0));
      }
    });
  }

  Index scratch_bytes(int threads) const override { return teams(threads) * slot_bytes(); }
  Index table_bytes() const override { return wirings_.table_bytes + inner_->table_bytes(); }
  std::string describe() const override { return "through " + inner_->describe(); }

 private:
  int teams(int threads) const {
    return static_cast<int>(std::clamp<Index>(ceil_div(problem_.signals, chunk_), 1, threads));
  }
  Index slot_bytes() const { return 2 * work_bytes_ + inner_->scratch_bytes(1); }

  AxisProblem problem_;
  Wirings<T> wirings_;
  Index chunk_;  // The signals that go through the FFT together.
  AxisProblem inner_problem_;
  std::unique_ptr<AxisTransform> inner_;
  Index work_bytes_;
};

}  // namespace

template <class T>
std::unique_ptr<AxisTransform> make_streamed_axis(const AxisProblem& problem, Wirings<T> wirings) {
  return std::make_unique<StreamedAxis<T>>(problem, std::move(wirings));
}

template <class T>
std::unique_ptr<AxisTransform> make_wired_axis(const AxisProblem& problem, Wirings<T> wirings) {
  if (wirings.length > kLongestInChunks) return make_streamed_axis(problem, std::move(wirings));
  return std::make_unique<ChunkedAxis<T>>(problem, std::move(wirings));
}

template std::unique_ptr<AxisTransform> make_streamed_axis(const AxisProblem&, Wirings<float>);
template std::unique_ptr<AxisTransform> make_streamed_axis(const AxisProblem&, Wirings<double>);
template std::unique_ptr<AxisTransform> make_wired_axis(const AxisProblem&, Wirings<float>);
template std::unique_ptr<AxisTransform> make_wired_axis(const AxisProblem&, Wirings<double>);

}  // namespace twiddle::fft
