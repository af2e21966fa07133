// Lines that fit a group, in the kernel that is being recorded.
#pragma once

#include "fft/butterfly.h"
#include "fft/gpu/callbacks.h"
#include "fft/gpu/chirp.h"
#include "fft/gpu/line_schedule.h"

namespace twiddle::fft {

/// Declares the tables of a `LineTransform`, with `suffix` after each name.
struct LineTables {
  explicit LineTables(const LineSchedule& schedule, const std::string& suffix = "")
      : twiddles(gpu::table("twiddles" + suffix)),
        chirp{gpu::table("chirp" + suffix), schedule.length},
        untangling(gpu::table("untangling" + suffix)) {}

  /// Bin k of a real signal, from those of its paired points.
  Point real_bin(gpu::Int k, FunctionRef<Point(gpu::Int)> bin) const {
    const Index half = chirp.length;
    return untangle(bin(k % half), bin((half - k) % half), load_point(untangling, 2 * k))[0];
  }

  gpu::Floats twiddles;
  Chirp chirp;
  gpu::Floats untangling;
};

/// The whole group moves the first `count` points of each team to shared memory, in order.
void stage(const GroupTransform& transform, Index count, GroupTransform::Load load);

/// Each team takes a line from the load callback, and gives it to the store callback. The group's
/// lines start at `first`, and none is from `end` on. `tile` has room for the schedule.
void transform_whole_lines(const LineSchedule& schedule, const Use& use, const Callbacks& callbacks,
                           const LineTables& tables, const gpu::Floats& tile, gpu::Int first,
                           gpu::Int end);

/// Prefetches the lines that `transform_whole_lines` would load.
void prefetch_lines(const LineSchedule& schedule, const Callbacks& callbacks, Index count,
                    gpu::Int first, gpu::Int end);

}  // namespace twiddle::fft
