// The two kernels of a log-mel run. In both, a clip is shared among `clip_groups` groups.
#pragma once

#include <cstdint>

#include "audio/mel_bank.h"
#include "fft/gpu/schedule.h"

namespace twiddle::audio {

/// One team transforms one frame, and a group takes a tile of neighbouring frames.
fft::GroupSchedule schedule_frames(const Recipe& recipe, const gpu::Limits& limits);

struct GpuMelBank {
  explicit GpuMelBank(const std::vector<MelFilter>& bank);

  /// For each band: its first bin, its first weight, and its number of weights.
  std::vector<std::int32_t> bands;
  std::vector<float> weights;
};

/// Samples to log10 mel power, and each group's largest finite value.
///
/// Arrays: samples, features, peaks, window, twiddles, untangling, bands, weights.
/// Scalars: clip_groups, frames; the clip, band and frame strides of features; the clip and sample
/// strides of samples; and `Framing`'s recorded and length.
gpu::Kernel make_log_mel_kernel(const Recipe& recipe, const gpu::Limits& limits);

inline constexpr int kWholeClipThreads = 256;

/// The whole-clip step.
///
/// Arrays: features, peaks. Scalars: as above up to the strides of features; then the number of
/// bands, and of peaks per clip.
gpu::Kernel make_whole_clip_kernel();

}  // namespace twiddle::audio
