#include "fft/gpu/schedule.h"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"
#include "core/function_ref.h"
#include "core/integer.h"
#include "fft/gpu/spacing.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

/// A group with more than the usual shared memory may have this many, with 128 registers each.
constexpr int kLargeThreads = 512;
constexpr Index kUsualSharedBytes = 48 << 10;
constexpr Index kMostBytesInRegisters = 128 << 10;
constexpr int kUsualRadix = 20;
constexpr int kWarp = 32;
/// Beyond this many single-precision points in a thread, fewer groups fit on a multiprocessor.
constexpr Index kComfortablePoints = 20;
/// Up to this length, a sector's worth of interleaved teams fit a usual group.
constexpr Index kLongestInterleaved = 1024;

bool has_large_groups(const gpu::Limits& limits) {
  return limits.shared_bytes > kUsualSharedBytes && limits.group_threads >= kLargeThreads;
}

/// Visits each way to finish `radices`, largest first, so that `rest` is used up.
void for_each_factoring(Index rest, int largest, std::vector<int>& radices,
                        FunctionRef<void()> visit) {
  if (rest == 1) return visit();
  for (const int radix : kGpuRadices) {
    if (radix == 1 || rest % radix != 0 || radix > largest) continue;
    radices.push_back(radix);
    for_each_factoring(rest / radix, radix, radices, visit);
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

void choose_passes(GroupSchedule& schedule, Index comfortable_points, Index most_threads,
                   int largest_radix) {
  Index least = std::numeric_limits<Index>::max();
  std::vector<int> radices;
  for_each_factoring(schedule.length, largest_radix, radices, [&] {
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

Index GroupSchedule::shared_reals() const {
  const Index pitch =
      spacings.empty() ? length : std::ranges::max(spacings, {}, &Spacing::pitch).pitch;
  return teams * pitch * (is_split ? 1 : 2);
}

int most_group_threads(const gpu::Limits& limits) {
  return has_large_groups(limits) ? kLargeThreads : kUsualThreads;
}

Index longest_in_group(const gpu::Limits& limits, bool is_double) {
  return has_large_groups(limits) ? kMostBytesInRegisters / (2 * gpu::real_bytes(is_double))
                                  : kLongestInGroup;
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
                         .is_interleaved = wishes.is_interleaved};
  const Index point_bytes = 2 * gpu::real_bytes(wishes.is_double);
  const bool is_large = has_large_groups(limits) &&
                        length > (wishes.is_interleaved ? kLongestInterleaved : kLongestInGroup);
  int threads = is_large ? kLargeThreads : kUsualThreads;
  const bool fills_sectors = wishes.is_interleaved && (is_large || length <= kLongestInterleaved);
  choose_passes(schedule, kComfortablePoints * 8 / point_bytes / wishes.results,
                threads / (fills_sectors ? kSectorBytes / point_bytes : 1),
                is_large ? kGpuRadices[0] : kUsualRadix);
  if (wishes.threads > 0) threads = wishes.threads;

  schedule.is_split = length * point_bytes > limits.shared_bytes;
  const Index slot_bytes = point_bytes / (schedule.is_split ? 2 : 1);
  const Index fitting = limits.shared_bytes / (slot_bytes * length);
  // Several teams leave room for their gaps.
  const auto most = static_cast<unsigned>(
      std::min<Index>(threads / schedule.team_threads, fitting - (fitting + 6) / 8));
  // Interleaved teams touch whole sectors if they are a power of two.
  schedule.teams = wishes.teams > 0 ? std::min<int>(wishes.teams, most)
                   : wishes.is_interleaved
                       ? static_cast<int>(std::bit_floor(most))
                       : teams_to_fill_warps(schedule.team_threads, static_cast<int>(most));
  if (schedule.teams > 0)
    schedule.spacings = choose_spacings(schedule, slot_bytes, limits.shared_bytes);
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
  for (const Root<double> factor : untangling_factors<double>(length, length / 2))
    append(factors, factor);
  return factors;
}

}  // namespace twiddle::fft
