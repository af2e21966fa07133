// What the log-mel plan hands to its per-ISA kernels.
#pragma once

#include <array>
#include <vector>

#include "audio/cpu/clip.h"
#include "audio/mel_bank.h"
#include "fft/cpu/tables.h"

namespace twiddle::audio {

struct MelTables {
  MelTables(const Recipe& recipe, const std::vector<MelFilter>& bank);

  /// Neighbouring bands are summed side by side, to hide the latency of their FMAs. Zero weights
  /// bring them to one width, and the last group repeats its last band.
  static constexpr int kGroup = 4;
  struct BandGroup {
    std::array<Index, kGroup> first_bin;
    Index width;
  };

  Index hop_length;
  Index bands;
  fft::RealTables<float> fft;
  std::vector<float> window;
  std::vector<BandGroup> groups;
  std::vector<float> weights;  ///< [group][bin][band].
  float log_floor;             ///< log10(amin).
};

/// Frames [begin, end) of one clip's features.
struct FeatureSpan {
  float* frame_zero;
  Index band_stride;
  Index frame_stride;
  Index begin;
  Index end;
};

struct MelKernels {
  /// The frames in a tile.
  Index lanes;
  /// The floats of scratch that `log_mel` needs.
  Index (*scratch_floats)(const MelTables& tables);
  /// Writes the span's log10 mel power, and returns the largest that is not NaN.
  float (*log_mel)(const MelTables& tables, const Clip& clip, const FeatureSpan& span,
                   float* scratch);
  /// Applies the whole-clip step to the span, given the clip's largest value.
  void (*normalize)(const MelTables& tables, const FeatureSpan& span, float peak);
};

}  // namespace twiddle::audio
