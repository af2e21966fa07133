// What `twiddle learn` reports: each candidate's error and measured time, beside the exact kernel.
#pragma once

#include <string>

#include "core/function_ref.h"
#include "report/report.h"
#include "twiddle/learned/distill.h"

namespace twiddle::bench {

struct DistillReport {
  struct Entry {
    std::string kind;  ///< Its correction, or that it is the exact kernel.
    std::optional<Index> butterflies;
    Index flops_per_frame;
    double error;
    double frame_us;
  };

  report::Report run;  ///< For the machine and the versions. It has no rows.
  learned::DistillOptions options;
  Index training_frames;
  Index held_out_frames;
  Entry exact;
  std::vector<Entry> candidates;
  Index chosen;

  /// Both go by flops, and not by the times, which a busy machine would sway.
  bool model_wins() const;
  /// Says which of the chosen model and the exact kernel to use.
  std::string verdict() const;
};

/// Times them all in turn, on one thread of the CPU.
DistillReport time_candidates(const learned::Distillation& distillation,
                              const learned::DistillOptions& options,
                              FunctionRef<void(Index done, Index total)> progress);

/// The text has the chosen model and the exact kernel; the others have every candidate.
std::string to_text(const DistillReport& report);
std::string to_json(const DistillReport& report);
std::string to_html(const DistillReport& report);

}  // namespace twiddle::bench
