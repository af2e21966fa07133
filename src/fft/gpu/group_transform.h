// The GPU's FFT engine: the transforms of one group, recorded into the kernel being built.
//
// A kernel supplies a load callable and a store callable, and whatever they do is fused with the
// FFT. The butterflies are the CPU's templates, over symbolic values.
#pragma once

#include <optional>

#include "fft/complex.h"
#include "fft/gpu/schedule.h"
#include "gpu/builder.h"

namespace twiddle::fft {

using Point = Complex<gpu::Float>;

/// The complex value that starts at real `index` of `memory`.
Point load_point(const gpu::Floats& memory, gpu::Int index);
void store_point(const gpu::Floats& memory, gpu::Int index, const Point& value);

/// `value` where `condition` holds, and otherwise zero, even in place of a NaN.
Point zero_unless(gpu::Bool condition, const Point& value);

/// Spreads `count` items over `threads` threads, neighbours to neighbours. Calls `body(item,
/// is_real)` once for each round; a thread with no item left gets the last again, and false.
void for_each_round(gpu::Int thread, Index threads, Index count,
                    FunctionRef<void(gpu::Int item, std::optional<gpu::Bool> is_real)> body);

/// Runs `body`, under `condition` if there is one.
void guarded(const std::optional<gpu::Bool>& condition, FunctionRef<void()> body);

/// Calls `body(first)` for each run of `step` among `count` items, of which there are at most
/// `most`. A barrier follows each.
void for_each_run(gpu::Int count, Index most, Index step, FunctionRef<void(gpu::Int)> body);

/// The points of one butterfly, which a thread holds in its registers.
struct Butterfly {
  gpu::Int index;
  std::optional<gpu::Bool> is_real;
  std::vector<Point> points;
};

/// One thread's share of its team's result.
class Bins {
 public:
  Bins(std::vector<Butterfly> butterflies, Index span, Index count)
      : butterflies_(std::move(butterflies)), span_(span), count_(count) {}

  /// Drops all but the first `count` bins.
  void keep(Index count);

  /// Calls `change(k, value)` on every thread. One with too few bins gets some that are never
  /// stored.
  void update(FunctionRef<void(gpu::Int, Point&)> change);
  /// Calls `body(k, value)` once for each bin.
  void store(FunctionRef<void(gpu::Int, const Point&)> body) const;

 private:
  /// Whether some threads' point `k` of a butterfly is a bin that was dropped.
  bool is_ragged(Index k) const { return (k + 1) * span_ > count_; }

  std::vector<Butterfly> butterflies_;
  Index span_;
  Index count_;
};

class GroupTransform {
 public:
  /// Both get the team, and the index of the point or of the bin.
  using Load = FunctionRef<Point(gpu::Int, gpu::Int)>;
  using Store = FunctionRef<void(gpu::Int, gpu::Int, const Point&)>;

  /// The kernel may have more threads than the schedule, and those store nothing.
  /// `twiddles` is `make_twiddles(schedule)`, and `shared` has `schedule.shared_reals()` at least.
  GroupTransform(GroupSchedule schedule, gpu::Floats twiddles, gpu::Floats shared);

  /// The forward transforms of `count` points, and zeros after them. Every load comes before any
  /// write to shared memory, and all reads of it are done on return, so callers may use it too.
  Bins transform(Load load, Index count) const;
  void run(Load load, Store store) const;

  const GroupSchedule& schedule() const { return schedule_; }
  /// This thread's.
  gpu::Int team() const { return team_; }

  /// A team's point in shared memory, where callables may keep it. Not for a split schedule.
  Point get(gpu::Int team, gpu::Int index) const;
  void put(gpu::Int team, gpu::Int index, const Point& value) const;

 private:
  using Pass = std::vector<Butterfly>;

  Pass assign(int radix) const;
  void apply_twiddles(Pass& pass, Index span, Index first_twiddle) const;
  void exchange(const Pass& from, Index span, const Spacing& spacing, Pass& to) const;

  GroupSchedule schedule_;
  gpu::Floats twiddles_;
  gpu::Floats shared_;
  gpu::Int team_;
  gpu::Int member_;
  std::optional<gpu::Bool> is_member_;
};

}  // namespace twiddle::fft
