// An axis of signals that are long or few: one at a time, each spread over the lanes.
#pragma once

#include "core/integer.h"
#include "core/parallel.h"
#include "fft/cpu/axis.h"
#include "fft/cpu/kernels.h"

namespace twiddle::fft {

/// Shares out the signals, and leaves the transform of each to its subclass.
template <class T>
class SerialAxis : public AxisTransform {
 public:
  explicit SerialAxis(const AxisProblem& problem) : problem_(problem) {}

  void run(const AxisCall& call) const final {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const int teams = side_by_side(call.threads);
    const Scaling<T> scaling{call.direction, static_cast<T>(call.scale)};
    const auto run_signals = [&](Index first, Index end, int threads, T* scratch) {
      for (Index signal = first; signal < end; ++signal) {
        const Batch::Offsets at = batch.offsets(signal);
        run_one(scaling, problem_.line<T>(call.in, at.in), problem_.line<T>(call.out, at.out),
                threads, scratch);
      }
    };
    const Index signals = batch.items();
    T* const scratch = reinterpret_cast<T*>(call.scratch);
    if (teams == 1) return run_signals(0, signals, call.threads, scratch);
    const Index share = ceil_div(signals, kTasksPerThread * teams);
    parallel_for(ceil_div(signals, share), teams, [&](Index task, int team) {
      run_signals(task * share, std::min(signals, (task + 1) * share), 1,
                  scratch + team * scratch_size(1));
    });
  }

  Index scratch_bytes(int threads) const final {
    const int teams = side_by_side(threads);
    return teams * scratch_size(threads / teams) * Index{sizeof(T)};
  }

 private:
  virtual void run_one(Scaling<T> scaling, Line<T> in, Line<T> out, int threads,
                       T* scratch) const = 0;
  /// For `run_one`, in scalars.
  virtual Index scratch_size(int threads) const = 0;

  /// With signals enough, each thread takes its own. Otherwise all share each one.
  int side_by_side(int threads) const { return problem_.signals >= 2 * threads ? threads : 1; }

  AxisProblem problem_;
};

}  // namespace twiddle::fft
