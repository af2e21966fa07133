// How one group of a GPU factors a transform: plain data from a pure function.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "fft/roots.h"
#include "gpu/kernel.h"

namespace twiddle::fft {

/// What a group of any GPU can transform.
inline constexpr Index kLongestInGroup = 4096;
/// With no more threads than this, each may have 255 registers, and every WebGPU adapter agrees.
inline constexpr int kUsualThreads = 256;
/// Memory moves in sectors of this size.
inline constexpr Index kSectorBytes = 32;
/// What the banks of shared memory give in one turn.
inline constexpr Index kBankRowBytes = 128;
inline constexpr std::array kGpuRadices = {32, 25, 20, 16, 15, 14, 13, 12, 11, 10,
                                           9,  8,  7,  6,  5,  4,  3,  2,  1};

/// The least that brings `slot` to the same bank as `other`.
constexpr Index gap_to_bank(Index slot, Index other, Index banks) {
  return (other + banks - slot % banks) % banks;
}

/// Where the teams' points lie in shared memory. The gaps spread a warp's accesses over the banks.
struct Spacing {
  Index pitch = 0;   ///< From one team to the next.
  Index period = 1;  ///< After each run of this many points come `pad` spare slots.
  Index pad = 0;

  template <class Integer>
  Integer slot(Integer point) const {
    return pad == 0 ? point : point + point / period * pad;
  }
};

/// A team of threads holds one transform in its registers, and runs a Stockham pass for each
/// radix. Between passes the points change hands through shared memory.
struct GroupSchedule {
  Index length = 0;
  std::vector<int> radices = {};
  int team_threads = 0;
  /// The teams in a group, each with a transform of its own.
  int teams = 0;
  /// Shared memory has room for one part only, so real and imaginary parts take turns.
  bool is_split = false;
  /// Neighbouring threads belong to neighbouring teams, for lines that lie side by side in memory.
  bool is_interleaved = false;
  /// For points that callers keep, in order, and then for the exchange before each later pass.
  std::vector<Spacing> spacings = {};

  int group_threads() const { return teams * team_threads; }
  template <class Integer>
  std::array<Integer, 2> team_and_member(Integer thread) const {
    if (is_interleaved || teams == 1) return {thread % teams, thread / teams};
    return {thread / team_threads, thread % team_threads};
  }
  /// In one thread's registers.
  Index most_points() const;
  Index shared_reals() const;
};

struct GroupWishes {
  /// Granted if they fit. By default, enough to fill a group.
  int teams = 0;
  bool is_double = false;
  bool is_interleaved = false;
  /// How many results of transforms a thread will hold at once.
  int results = 1;
  /// The most that the group may have. By default, as few as suit the length.
  int threads = 0;
};

/// Whether the length is short and smooth enough for one group of any GPU.
bool is_group_length(Index length);
/// Throws, naming `device`, if it is not.
void require_group_length(Index length, std::string_view device);
/// For a kernel that is better with fewer and larger groups.
int most_group_threads(const gpu::Limits& limits);
/// A GPU with more shared memory than 48 KiB takes longer ones, up to half its registers.
Index longest_in_group(const gpu::Limits& limits, bool is_double);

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
