#include "fft/gpu/schedule.h"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"
#include "core/function_ref.h"
#include "core/integer.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

/// With no more threads than this, each may have 255 registers, and every WebGPU adapter agrees.
constexpr int kMostGroupThreads = 256;
constexpr int kWarp = 32;
/// Beyond this many single-precision points in a thread, fewer groups fit on a multiprocessor.
constexpr Index kComfortablePoints = 20;
/// Up to this length, teams are kept small enough that a sector's worth of them fit a group.
constexpr Index kLongestInterleaved = 1024;

/// Visits each way to finish `radices`, largest first, so that `rest` is used up.
void for_each_factoring(Index rest, std::vector<int>& radices, FunctionRef<void()> visit) {
  if (rest == 1) return visit();
  for (const int radix : kGpuRadices) {
    if (radix == 1 || rest % radix != 0 || (!radices.empty() && radix > radices.back())) continue;
    radices.push_back(radix);
    for_each_factoring(rest / radix, radices, visit);
    radices.pop_back();
  }
}

/// Every pass moves every register slot once, whether a butterfly fills it or not.
Index cost_of(Index length, const std::vector<int>& radices, Index threads,
              Index comfortable_points) {
  Index slots = 0;
  Index most_points = 0;
  for (const int radix : radices) {
    const Index points = ceil_div(length / radix, threads) * radix;
    slots += points * threads;
    most_points = std::max(most_points, points);
  }
  return slots * std::max(most_points, comfortable_points);
}

void choose_passes(GroupSchedule& schedule, Index comfortable_points, Index most_threads) {
  Index least = std::numeric_limits<Index>::max();
  std::vector<int> radices;
  for_each_factoring(schedule.length, radices, [&] {
    for (const int radix : radices) {
      const Index butterflies = schedule.length / radix;
      const Index threads = ceil_div(butterflies, ceil_div(butterflies, most_threads));
      const Index cost = cost_of(schedule.length, radices, threads, comfortable_points);
      // Among equals, the one with the smallest butterflies needs the fewest registers.
      if (cost > least) continue;
      least = cost;
      schedule.radices = radices;
      schedule.team_threads = static_cast<int>(threads);
    }
  });
}

/// The count, up to `most`, that leaves the smallest share of its last warp idle.
int teams_to_fill_warps(int team_threads, int most) {
  int best = most;
  const auto waste = [&](int teams) {
    return static_cast<double>(round_up(teams * team_threads, kWarp)) / (teams * team_threads);
  };
  for (int teams = most; 2 * teams >= most && teams > 0; --teams) {
    if (waste(teams) <= waste(best)) best = teams;
  }
  return best;
}

}  // namespace

Index GroupSchedule::most_points() const {
  Index most = 0;
  for (const int radix : radices)
    most = std::max(most, ceil_div(length / radix, team_threads) * radix);
  return most;
}

bool is_group_length(Index length) {
  return length <= kLongestInGroup && largest_factor(length) <= 13;
}

void require_group_length(Index length, std::string_view device) {
  require(is_group_length(length),
          "{} cannot take frames of {}; expected at most {}, with no prime factor above 13", device,
          length, kLongestInGroup);
}

GroupSchedule make_group_schedule(Index length, const gpu::Limits& limits,
                                  const GroupWishes& wishes) {
  GroupSchedule schedule{.length = length,
                         .radices = {1},
                         .team_threads = 1,
                         .teams = 1,
                         .is_padded = false,
                         .is_split = false,
                         .is_interleaved = wishes.is_interleaved};
  const Index real_bytes = gpu::real_bytes(wishes.is_double);
  const bool can_fill_sectors = wishes.is_interleaved && length <= kLongestInterleaved;
  choose_passes(schedule, kComfortablePoints * 4 / real_bytes / wishes.results,
                kMostGroupThreads / (can_fill_sectors ? kSectorBytes / (2 * real_bytes) : 1));

  const auto teams_that_fit = [&] {
    return limits.shared_bytes / (real_bytes * schedule.shared_reals());
  };
  schedule.is_split = teams_that_fit() == 0;
  schedule.is_padded = schedule.radices[0] % 2 == 0;
  if (teams_that_fit() == 0) schedule.is_padded = false;

  const auto most = static_cast<unsigned>(
      std::min<Index>(kMostGroupThreads / schedule.team_threads, teams_that_fit()));
  // Interleaved teams touch whole sectors if they are a power of two.
  schedule.teams = wishes.teams > 0 ? std::min<int>(wishes.teams, most)
                   : wishes.is_interleaved
                       ? static_cast<int>(std::bit_floor(most))
                       : teams_to_fill_warps(schedule.team_threads, static_cast<int>(most));
  return schedule;
}

std::string to_string(const GroupSchedule& schedule) {
  return fmt::format("{} = {}, by {} threads, {} to a group", schedule.length,
                     fmt::join(schedule.radices, " x "), schedule.team_threads, schedule.teams);
}

std::vector<double> make_twiddles(const GroupSchedule& schedule) {
  std::vector<double> twiddles;
  Index span = 1;
  for (const int radix : schedule.radices) {
    for (Index j = 1; j < radix && span > 1; ++j) {
      for (Index k = 0; k < span; ++k) append(twiddles, unit_root<double>(j * k, span * radix));
    }
    span *= radix;
  }
  return twiddles;
}

std::vector<double> make_untangling(Index length) {
  std::vector<double> factors;
  const RootTable<double> root(length);
  for (Index k = 0; k <= length / 2; ++k) append(factors, untangling_factor<double>(root.wide(k)));
  return factors;
}

}  // namespace twiddle::fft
