// How a GPU factors one transform: plain data from a pure function.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "gpu/kernel.h"

namespace twiddle::fft {

inline constexpr Index kLongestOnGpu = 4096;
inline constexpr std::array kGpuRadices = {20, 16, 15, 14, 13, 12, 11, 10, 9,
                                           8,  7,  6,  5,  4,  3,  2,  1};

/// A team of threads holds one transform in its registers, and runs a Stockham pass for each
/// radix. Between passes the points change hands through shared memory.
struct GroupSchedule {
  Index length;
  std::vector<int> radices;
  int team_threads;
  /// The teams in a group, each with a transform of its own.
  int teams;
  /// One spare slot after each `radices[0]` spreads the first pass's writes over the banks.
  bool is_padded;
  /// Shared memory has room for one part only, so real and imaginary parts take turns.
  bool is_split;

  int group_threads() const { return teams * team_threads; }
  Index team_slots() const { return is_padded ? length + length / radices[0] : length; }
  Index shared_floats() const { return teams * team_slots() * (is_split ? 1 : 2); }
};

/// Throws, naming `device`, unless a GPU can transform `length` samples.
void require_gpu_length(Index length, std::string_view device);

/// Takes `wanted_teams` if they fit, or by default enough to fill a group.
GroupSchedule make_group_schedule(Index length, const gpu::Limits& limits, int wanted_teams = 0);

/// Such as "200 = 20 x 10, by 10 threads, 16 to a group".
std::string to_string(const GroupSchedule& schedule);

/// The twiddles of each pass after the first, as complex [radix - 1][span], where the span is the
/// product of the radices before. Neighbouring threads read neighbouring entries.
std::vector<float> make_twiddles(const GroupSchedule& schedule);

/// `untangling_factor` for bins 0 to length / 2 of `length` real samples.
std::vector<float> make_untangling(Index length);

}  // namespace twiddle::fft
