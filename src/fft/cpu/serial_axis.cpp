// An axis of signals that are long or few: one at a time, each spread over the lanes.
#include <fmt/core.h>

#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fft/cpu/axis.h"
#include "fft/cpu/signal_transform.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

template <class T>
class SerialAxis final : public AxisTransform {
 public:
  explicit SerialAxis(const AxisProblem& problem)
      : problem_(problem),
        is_paired_(problem.is_real && problem.length % 2 == 0),
        points_(is_paired_ ? problem.length / 2 : problem.length),
        copy_size_(problem.is_real && !is_paired_ ? round_up(2 * points_, kAlignment) : 0),
        transform_(make_signal_transform<T>(points_)) {
    if (!is_paired_) return;
    untangling_.resize(points_ / 2 + kMostLanes + 1);  // With room for a whole run at the end.
    const RootTable<T> root(problem.length);
    for (Index k = 0; k <= points_ / 2; ++k) untangling_[k] = untangling_factor<T>(root.wide(k));
  }

  void run(const AxisCall& call) const override {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const int teams = side_by_side(call.threads);
    const Scaling<T> scaling{call.direction, static_cast<T>(call.scale)};
    const auto run_signals = [&](Index first, Index end, int threads, T* scratch) {
      for (Index signal = first; signal < end; ++signal) {
        const Batch::Offsets at = batch.offsets(signal);
        run_one(scaling, line_of(call.in, at.in), line_of(call.out, at.out), threads, scratch);
      }
    };
    const Index signals = batch.items();
    T* const scratch = reinterpret_cast<T*>(call.scratch);
    if (teams == 1) return run_signals(0, signals, call.threads, scratch);
    const Index share = ceil_div(signals, kTasksPerThread * teams);
    parallel_for(ceil_div(signals, share), teams, [&](Index task, int team) {
      run_signals(task * share, std::min(signals, (task + 1) * share), 1,
                  scratch + team * slot_size(teams));
    });
  }

  Index scratch_bytes(int threads) const override {
    return side_by_side(threads) * slot_size(threads) * Index{sizeof(T)};
  }
  Index table_bytes() const override { return transform_->table_bytes() + bytes_of(untangling_); }
  std::string describe() const override {
    return fmt::format("complex {}, {}", points_, transform_->describe());
  }

 private:
  /// With signals enough, each thread takes its own. Otherwise all share each one.
  int side_by_side(int threads) const { return problem_.signals >= 2 * threads ? threads : 1; }

  Index slot_size(int threads) const {
    return copy_size_ + transform_->scratch_size(side_by_side(threads) == 1 ? threads : 1);
  }

  /// For real elements, `step` is the distance between samples.
  Signal<T> line_of(const UntypedView& view, Index offset) const {
    const Index scalars = view.element_bytes == sizeof(T) ? 1 : 2;
    return {reinterpret_cast<T*>(view.data) + offset * scalars,
            view.layout.strides()[problem_.axis] * scalars, 1};
  }

  static Signal<T> pairs_of(Signal<T> samples) {
    return {samples.data, 2 * samples.step, samples.step};
  }

  void run_one(Scaling<T> scaling, Signal<T> in, Signal<T> out, int threads, T* scratch) const {
    if (!problem_.is_real) return transform_->run(scaling, in, out, threads, scratch);
    if (!is_paired_) return run_odd_real(scaling, in, out, threads, scratch);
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

  /// Through a complex copy.
  void run_odd_real(Scaling<T> scaling, Signal<T> in, Signal<T> out, int threads,
                    T* scratch) const {
    const bool is_forward = scaling.direction == Direction::forward;
    const Signal<T> copy{scratch};
    set(copy, 0, in.data[0], 0);
    for (Index j = 1; j < (is_forward ? points_ : problem_.bins()); ++j) {
      const T* const element = in.data + j * in.step;
      set(copy, j, element[0], is_forward ? 0 : element[1]);
      if (!is_forward) set(copy, points_ - j, element[0], -element[1]);
    }
    transform_->run(scaling, copy, copy, threads, scratch + copy_size_);
    for (Index k = 0; k < (is_forward ? problem_.bins() : points_); ++k) {
      out.data[k * out.step] = scratch[2 * k];
      if (is_forward) out.data[k * out.step + 1] = k == 0 ? 0 : scratch[2 * k + 1];
    }
  }

  static void set(Signal<T> signal, Index j, T re, T im) {
    signal.data[j * signal.step] = re;
    signal.data[j * signal.step + signal.gap] = im;
  }

  const FftKernels<T>& kernels_ = fft_kernels<T>();
  AxisProblem problem_;
  bool is_paired_;
  Index points_;
  Index copy_size_;
  std::unique_ptr<SignalTransform<T>> transform_;
  std::vector<Root<T>> untangling_;
};

}  // namespace

template <class T>
std::unique_ptr<AxisTransform> make_serial_axis(const AxisProblem& problem) {
  return std::make_unique<SerialAxis<T>>(problem);
}

template std::unique_ptr<AxisTransform> make_serial_axis<float>(const AxisProblem&);
template std::unique_ptr<AxisTransform> make_serial_axis<double>(const AxisProblem&);

}  // namespace twiddle::fft
