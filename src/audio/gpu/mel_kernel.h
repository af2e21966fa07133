// The kernel from samples to log-mel. One team transforms one frame, and a group takes a tile of
// neighbouring frames.
#pragma once

#include <cstdint>

#include "audio/framing.h"
#include "audio/mel_bank.h"
#include "fft/gpu/schedule.h"

namespace twiddle::audio {

/// Throws if one frame does not fit in shared memory.
fft::GroupSchedule schedule_frames(const FrameRule& rule, const gpu::Limits& limits);

struct GpuMelBank {
  explicit GpuMelBank(const std::vector<MelFilter>& bank);

  /// For each band: its first bin, its first weight, and its number of weights.
  std::vector<std::int32_t> bands;
  std::vector<float> weights;
};

/// If the recipe has a `top_db`, each group also leaves its largest finite value.
///
/// It takes the arguments of `Signal` and of `Features`, and then the arrays peaks, window,
/// bands and weights. Last come twiddles and untangling, or else a stand-in's two.
gpu::Kernel make_log_mel_kernel(const Recipe& recipe, const FrameRule& rule,
                                const gpu::Limits& limits);

}  // namespace twiddle::audio
