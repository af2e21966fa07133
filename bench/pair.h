// What the comparisons share: the rows for one case, of ours and of one peer.
#pragma once

#include "measure/report.h"
#include "measure/timing.h"

namespace twiddle {

/// Times the two in turn on the CPU, and adds a copy of `described` for each. Returns the peer's
/// time over ours.
inline double time_pair(measure::Report& report, measure::Row described,
                        const measure::Contender& ours, const std::string& peer,
                        const measure::Contender& theirs) {
  const std::vector<measure::Timing> timings =
      measure::time_alternately({ours, theirs}, report.iters, report.warmup);
  described.device = "cpu";
  described.iters = report.iters;
  for (const bool is_ours : {true, false}) {
    measure::Row& row = report.rows.emplace_back(described);
    row.implementation = is_ours ? "twiddle (C++)" : peer;
    row.ms = timings[is_ours ? 0 : 1].ms;
    row.spread = timings[is_ours ? 0 : 1].spread;
  }
  return report.rows.back().ratio.emplace(timings[1].ms / timings[0].ms);
}

}  // namespace twiddle
