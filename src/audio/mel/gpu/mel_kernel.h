// The kernel from samples to log-mel. One team transforms one frame, and a group takes a tile of
// neighbouring frames.
#pragma once

#include <cstdint>

#include "audio/frames/framing.h"
#include "audio/mel/mel_bank.h"
#include "fft/gpu/schedule.h"

namespace twiddle::audio {

/// Throws if one frame does not fit in shared memory.
fft::GroupSchedule schedule_frames(const Recipe& recipe, const FrameRule& rule,
                                   const gpu::Limits& limits);

struct GpuMelBank {
  /// For groups of so many `frames`.
  GpuMelBank(const std::vector<MelFilter>& bank, const Recipe& recipe, int frames);

  /// For each band: its first bin, its first weight, and its number of weights.
  std::vector<std::int32_t> bands;
  /// Any DCT's come first.
  std::vector<float> weights;
};

/// If the recipe has a `top_db`, each group also leaves its largest finite value in "peaks", and
/// its least "troughs" further on. Both are from before "scale" and "offset". A group with padding
/// leaves the lowest float as its least. A clip's extents are its `Framing`'s recorded, length and
/// frames, which otherwise are the same for all.
gpu::Kernel make_log_mel_kernel(const Recipe& recipe, const FrameRule& rule,
                                const gpu::Limits& limits);

}  // namespace twiddle::audio
