#include "fft/gpu/line_schedule.h"

#include <bit>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"
#include "core/integer.h"
#include "fft/convolution.h"

namespace twiddle::fft {
namespace {

/// The schedule for one group, if it can take that length and keep its accesses to whole sectors.
std::optional<GroupSchedule> try_group(Index length, const LineSchedule& line, bool is_interleaved,
                                       const gpu::Limits& limits) {
  if (length > longest_in_group(limits, line.is_double)) return std::nullopt;
  GroupSchedule group = make_group_schedule(
      length, limits, {.is_double = line.is_double, .is_interleaved = is_interleaved});
  const bool needs_whole_points = is_interleaved || line.has_chirp() || line.is_paired;
  const Index least_teams = is_interleaved ? kSectorBytes / line.point_bytes() : 1;
  if (group.teams < least_teams || (group.is_split && needs_whole_points)) return std::nullopt;
  // A large group has 128 registers for each thread, and a chirp's two transforms take more of
  // them.
  const bool convolves = line.has_chirp() && length == line.padded;
  const bool is_large = group.group_threads() > kUsualThreads;
  const bool lacks_registers =
      line.is_double ? (is_large && group.most_points() > 16) || (convolves && length > 3072)
                     : is_large && convolves && group.most_points() > 20;
  return lacks_registers ? std::nullopt : std::optional(std::move(group));
}

/// Factors of about one size.
std::vector<Index> factor_evenly(Index length, int count) {
  std::vector<Index> factors(count, 1);
  for (Index prime = 1; length > 1; length /= prime) {
    prime = largest_factor(length);
    *std::ranges::min_element(factors) *= prime;
  }
  return factors;
}

/// A power of two, if that is not much longer: it has the fewest and the most exact passes.
Index padded_length(Index length) {
  if (largest_factor(length) <= 13) return length;
  const Index smooth = convolution_length(2 * length - 1, 8);
  const auto power = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(smooth)));
  return 4 * power <= 5 * smooth ? power : smooth;
}

}  // namespace

Index LineSchedule::fine_roots() const {
  return Index{1} << (std::bit_width(static_cast<std::uint64_t>(padded)) / 2);
}

LineSchedule make_line_schedule(const LineProblem& problem, const gpu::Limits& limits) {
  LineSchedule schedule{problem, padded_length(problem.length), {}};
  const Index points =
      schedule.padded + (schedule.has_chirp() ? problem.length : problem.is_paired);
  require(points * schedule.point_bytes() <= limits.binding_bytes,
          "a transform of length {} needs {} bytes at once; expected at most {} on this GPU",
          problem.length * (problem.is_paired ? 2 : 1), points * schedule.point_bytes(),
          limits.binding_bytes);
  for (int count = 1; schedule.passes.empty(); ++count) {
    for (const Index factor : factor_evenly(schedule.padded, count)) {
      if (auto group = try_group(factor, schedule, problem.is_side_by_side || count > 1, limits))
        schedule.passes.push_back(std::move(*group));
    }
    if (std::ssize(schedule.passes) < count) schedule.passes.clear();
  }
  return schedule;
}

GroupSchedule schedule_runs(const LineSchedule& lines, Index count, int threads,
                            const gpu::Limits& limits, int results) {
  GroupWishes wishes{.teams = 1,
                     .is_double = lines.is_double,
                     .is_interleaved = lines.is_side_by_side,
                     .results = results,
                     .threads = threads};
  const Index most =
      std::max(threads / make_group_schedule(lines.padded, limits, wishes).team_threads, 1);
  const Index unit = lines.is_side_by_side ? kBankRowBytes / lines.point_bytes() : 1;
  const Index even = ceil_div(count, ceil_div(count, most < unit ? most : most / unit * unit));
  wishes.teams = static_cast<int>(std::min({round_up(even, unit), most, count}));
  return make_group_schedule(lines.padded, limits, wishes);
}

Index row_pitch(const LineSchedule& lines, Index points) {
  const Index banks = kBankRowBytes / lines.point_bytes();
  const Index members = lines.passes[0].team_threads;
  if (lines.is_side_by_side) return points | 1;
  return members % banks == 0 ? points : points + gap_to_bank(points, members, banks);
}

std::string to_string(const LineSchedule& schedule) {
  std::vector<std::string> passes;
  passes.reserve(schedule.passes.size());
  for (const GroupSchedule& pass : schedule.passes) passes.push_back(to_string(pass));
  return fmt::format(
      "{}{}",
      schedule.has_chirp() ? fmt::format("{} by Bluestein's convolution of ", schedule.length) : "",
      fmt::join(passes, ", then "));
}

std::vector<double> make_roots(const LineSchedule& schedule) {
  std::vector<double> table;
  if (schedule.fits_a_group()) return table;
  for (Index k = 0; k < schedule.padded; k += schedule.fine_roots())
    append(table, unit_root<double>(k, schedule.padded));
  for (Index k = 0; k < schedule.fine_roots(); ++k) {
    const Root<Extended> root = unit_root<Extended>(k, schedule.padded);
    append(table, {static_cast<double>(root.re - 1), static_cast<double>(root.im)});
  }
  return table;
}

std::vector<double> make_chirp(const LineSchedule& schedule) {
  std::vector<double> table;
  if (!schedule.has_chirp()) return table;
  const ChirpTables<double> tables(schedule.length, schedule.padded);
  for (const Root<double> root : tables.chirp) append(table, root);
  for (const Root<double> root : convolution_spectrum<double>(tables.conjugate))
    append(table, root);
  return table;
}

}  // namespace twiddle::fft
