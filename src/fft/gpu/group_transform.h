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

/// The complex value that starts at float `index` of `memory`.
Point load_point(const gpu::Floats& memory, gpu::Int index);
void store_point(const gpu::Floats& memory, gpu::Int index, const Point& value);

/// Spreads `count` items over `threads` threads, neighbours to neighbours. Calls `body(item,
/// is_real)` once for each round; a thread with no item left gets the last again, and false.
void for_each_round(gpu::Int thread, Index threads, Index count,
                    FunctionRef<void(gpu::Int item, std::optional<gpu::Bool> is_real)> body);

/// Runs `body`, under `condition` if there is one.
void guarded(const std::optional<gpu::Bool>& condition, FunctionRef<void()> body);

class GroupTransform {
 public:
  /// Both get the team, and the index of the point or of the bin.
  using Load = FunctionRef<Point(gpu::Int, gpu::Int)>;
  using Store = FunctionRef<void(gpu::Int, gpu::Int, const Point&)>;

  /// `twiddles` is `make_twiddles(schedule)`, and `shared` has `schedule.shared_floats()` at least.
  GroupTransform(GroupSchedule schedule, gpu::Floats twiddles, gpu::Floats shared);

  /// The forward transforms. Every load comes before any write to shared memory, and every read of
  /// it before any store, so both callables may use that memory too.
  void run(Load load, Store store) const;

  /// A team's point in shared memory, where callables may keep it. Not for a split schedule.
  Point get(gpu::Int team, gpu::Int index) const;
  void put(gpu::Int team, gpu::Int index, const Point& value) const;

 private:
  struct Butterfly {
    gpu::Int index;
    std::optional<gpu::Bool> is_real;
    std::vector<Point> points;
  };
  using Pass = std::vector<Butterfly>;

  Pass assign(int radix) const;
  void apply_twiddles(Pass& pass, Index span, Index first_twiddle) const;
  void exchange(const Pass& from, Index span, Pass& to) const;
  gpu::Int slot(gpu::Int team, gpu::Int index) const;
  Index slots_apart(Index points) const;

  GroupSchedule schedule_;
  gpu::Floats twiddles_;
  gpu::Floats shared_;
  gpu::Int team_;
  gpu::Int member_;
};

}  // namespace twiddle::fft
