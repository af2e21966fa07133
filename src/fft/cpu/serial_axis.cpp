#include "fft/cpu/serial_axis.h"

#include <fmt/format.h>

#include "core/memory.h"
#include "fft/cpu/costs.h"
#include "fft/cpu/gathered_axis.h"
#include "fft/cpu/planner.h"
#include "fft/cpu/pre_post.h"
#include "fft/cpu/signal_transform.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

template <class T>
class FourierAxis final : public SerialAxis<T> {
 public:
  explicit FourierAxis(const AxisProblem& problem)
      : SerialAxis<T>(problem),
        is_real_(problem.is_real),
        points_(is_real_ ? problem.length / 2 : problem.length),
        transform_(make_signal_transform<T>(points_)) {
    if (!is_real_) return;
    untangling_ = untangling_factors<T>(problem.length, points_ / 2);
    const std::size_t size = untangling_.size() + kMostLanes;  // Room for a whole run at the end.
    untangling_.reserve(size);                                 // Resizing alone would double it.
    untangling_.resize(size);
  }

  Index table_bytes() const override { return transform_->table_bytes() + bytes_of(untangling_); }
  std::string describe() const override {
    return fmt::format("complex {}, {}", points_, transform_->describe());
  }

 private:
  Index scratch_size(int threads) const override { return transform_->scratch_size(threads); }

  void run_one(Scaling<T> scaling, Line<T> from, Line<T> to, int threads,
               T* scratch) const override {
    const Signal<T> in{from.data, from.step};
    const Signal<T> out{to.data, to.step};
    if (!is_real_) return transform_->run(scaling, in, out, threads, scratch);
    if (scaling.direction == Direction::forward) {
      transform_->run(scaling, pairs_of(in), out, threads, scratch);
      const T even = out.data[0];
      const T odd = out.data[1];
      set(out, 0, even + odd, 0);
      set(out, points_, even - odd, 0);
      kernels_.untangle(untangling_.data(), scaling.direction, points_, out, out);
    } else {
      const T first = in.data[0];
      const T last = in.data[points_ * in.step];
      set(pairs_of(out), 0, (first + last) / 2, (first - last) / 2);
      kernels_.untangle(untangling_.data(), scaling.direction, points_, in, pairs_of(out));
      transform_->run({scaling.direction, 2 * scaling.scale}, pairs_of(out), pairs_of(out), threads,
                      scratch);
    }
  }

  static Signal<T> pairs_of(Signal<T> samples) {
    return {samples.data, 2 * samples.step, samples.step};
  }

  static void set(Signal<T> signal, Index j, T re, T im) {
    signal.data[j * signal.step] = re;
    signal.data[j * signal.step + signal.gap] = im;
  }

  bool is_real_;
  Index points_;
  const FftKernels<T>& kernels_ = kernels_holding<T>(points_ / 2);
  std::unique_ptr<SignalTransform<T>> transform_;
  std::vector<Root<T>> untangling_;
};

}  // namespace

template <class T>
void offer_serial(const AxisProblem& problem, Candidates& candidates) {
  const auto make = [](const AxisProblem& along) -> std::unique_ptr<AxisTransform> {
    if (along.is_real && along.length % 2 == 1)
      return make_streamed_axis<T>(along, odd_real_pre_post<T>(along.length));
    return std::make_unique<FourierAxis<T>>(along);
  };
  const double untangling = problem.is_real ? 0.1 * sizeof(T) : 0;
  const double cost =
      signal_transform_cost<T>(problem.points()) / static_cast<double>(problem.length) + untangling;
  if (problem.abreast == 1) return candidates.push_back({cost, std::bind_front(make, problem)});
  candidates.push_back({cost + gather_cost(problem, sizeof(T)),
                        [=] { return make_gathered_axis<T>(problem, make); }});
}

template void offer_serial<float>(const AxisProblem&, Candidates&);
template void offer_serial<double>(const AxisProblem&, Candidates&);

}  // namespace twiddle::fft
