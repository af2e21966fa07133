// How one group of a GPU factors a transform: plain data from a pure function.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "fft/roots.h"
#include "gpu/kernel.h"

namespace twiddle::fft {

inline constexpr Index kLongestInGroup = 4096;
/// Memory moves in sectors of this size.
inline constexpr Index kSectorBytes = 32;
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
  /// Neighbouring threads belong to neighbouring teams, for lines that lie side by side in memory.
  bool is_interleaved;

  int group_threads() const { return teams * team_threads; }
  /// In one thread's registers.
  Index most_points() const;
  /// Odd if interleaved, so that neighbouring teams start in different banks.
  Index team_slots() const {
    return (is_padded ? length + length / radices[0] : length) | (is_interleaved ? 1 : 0);
  }
  Index shared_reals() const { return teams * team_slots() * (is_split ? 1 : 2); }
};

struct GroupWishes {
  /// Granted if they fit. By default, enough to fill a group.
  int teams = 0;
  bool is_double = false;
  bool is_interleaved = false;
  /// How many results of transforms a thread will hold at once.
  int results = 1;
};

/// Whether the length is short and smooth enough for one group.
bool is_group_length(Index length);
/// Throws, naming `device`, if it is not.
void require_group_length(Index length, std::string_view device);

/// It has no teams if even one is too large for the shared memory.
GroupSchedule make_group_schedule(Index length, const gpu::Limits& limits,
                                  const GroupWishes& wishes = {});

/// Such as "200 = 20 x 10, by 10 threads, 16 to a group".
std::string to_string(const GroupSchedule& schedule);

/// Tables hold complex numbers as two reals each.
inline void append(std::vector<double>& table, Root<double> root) {
  table.insert(table.end(), {root.re, root.im});
}

/// The twiddles of each pass after the first, as complex [radix - 1][span], where the span is the
/// product of the radices before. Neighbouring threads read neighbouring entries.
std::vector<double> make_twiddles(const GroupSchedule& schedule);

/// `untangling_factor` for bins 0 to length / 2 of `length` real samples.
std::vector<double> make_untangling(Index length);

}  // namespace twiddle::fft
