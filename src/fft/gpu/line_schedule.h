// How a GPU transforms lines of any length: plain data from a pure function.
#pragma once

#include "fft/gpu/schedule.h"

namespace twiddle::fft {

struct LineProblem {
  /// In complex points.
  Index length;
  bool is_double = false;
  /// Whether neighbouring lines, and not a line's own points, are expected to be close in memory.
  /// The other order is slower, and gives the same bits.
  bool is_side_by_side = false;
  /// Whether each point holds two samples of a real signal.
  bool is_paired = false;
};

struct LineSchedule : LineProblem {
  /// Longer than `length` if it has a large prime factor, and takes Bluestein's convolution.
  Index padded;
  /// Their lengths multiply to `padded`. With several, each is a launch of its own.
  std::vector<GroupSchedule> passes;

  bool has_chirp() const { return padded != length; }
  bool fits_a_group() const { return passes.size() == 1; }
  Index point_bytes() const { return 2 * gpu::real_bytes(is_double); }
  /// A root of order `padded` is the product of a coarse and a fine one, from this many of each.
  Index fine_roots() const;
};

/// Throws if the line is too long for the device's bindings.
LineSchedule make_line_schedule(const LineProblem& problem, const gpu::Limits& limits);

/// For a line that fits a group, in a kernel of `threads` that takes `count` of them in runs. It
/// has no more teams than fill those runs.
GroupSchedule schedule_runs(const LineSchedule& lines, Index count, int threads,
                            const gpu::Limits& limits, int results = 1);

/// From one such line of `points` to the next in shared memory, so that its teams' own accesses are
/// free of bank conflicts.
Index row_pitch(const LineSchedule& lines, Index points);

std::string to_string(const LineSchedule& schedule);

/// The coarse roots, and then the fine ones less 1, which keeps their product's error at a
/// rounding.
std::vector<double> make_roots(const LineSchedule& schedule);

/// The table of `Chirp`.
std::vector<double> make_chirp(const LineSchedule& schedule);

}  // namespace twiddle::fft
