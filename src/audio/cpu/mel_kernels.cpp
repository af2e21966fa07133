// The fused log-mel kernel, with one frame in each lane. Compiled once per instruction set.
#include "audio/cpu/mel_kernels.h"

#include <algorithm>

#include "audio/cpu/frames.h"
#include "simd/math.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::audio::inline TWIDDLE_TARGET {
namespace {

using Floats = simd::Pack<float>;
constexpr Index kLanes = Floats::kLanes;

/// Transforms a tile of frames, and leaves one pack per bin in `spectrum`.
void take_spectrum(const MelTables& tables, const Clip<float>& clip, Index first, Index count,
                   float* scratch, float* spectrum) {
  transform_frames(tables.frames, clip, first, count, scratch,
                   [&](Index k, const fft::Complex<Floats>& bin)
                       TWIDDLE_INLINE_LAMBDA { fft::power(bin).store(spectrum + k * kLanes); });
  if (!tables.takes_root) return;
  const Floats offset = Floats::constant(tables.power_offset);
  for (float* const end = spectrum + tables.frames.bins * kLanes; spectrum < end;
       spectrum += kLanes) {
    sqrt(Floats::load(spectrum) + offset).store(spectrum);
  }
}

/// Stores up to a tile of features, and returns the raised `peak`.
template <bool kHasLog>
Floats store_bands(const MelTables& tables, const float* spectrum, const Matrix<float> features,
                   Floats peak) {
  constexpr int kGroup = MelTables::kGroup;
  const Floats floor = Floats::constant(tables.compression.floor);
  const Floats offset = Floats::constant(tables.log_offset);
  const simd::Logarithm log(tables.compression.per_octave);
  const float* weights = tables.weights.data();
  float* out = features.data;
  Index bands_left = features.rows;
  for (const MelTables::BandGroup& group : tables.groups) {
    std::array<const float*, kGroup> bins;
    std::array<Floats, kGroup> sums;
    unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      bins[i] = spectrum + group.first_bin[i] * kLanes;
      sums[i] = offset;
    });
    for (Index at = 0; at < group.width * kLanes; at += kLanes, weights += kGroup) {
      unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
        sums[i] = mul_add(Floats::constant(weights[i]), Floats::load(bins[i] + at), sums[i]);
      });
    }
    unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      sums[i] = at_least(kHasLog ? log(sums[i]) : sums[i] + simd::zero_or_nan(sums[i]), floor);
      peak = at_least(peak, sums[i]);
    });
    unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      if (i >= bands_left) return;
      sums[i].store(out, features.column_stride, features.columns);
      simd::prefetch(out, 4 * kLanes);
      out += features.row_stride;
    });
    bands_left -= kGroup;
  }
  return peak;
}

void repeat_first_frame(const Matrix<float> features) {
  for (Index band = 0; band < features.rows; ++band) {
    float* const row = features.data + band * features.row_stride;
    const Floats value = Floats::constant(row[0]);
    for (Index frame = 0; frame < features.columns; frame += kLanes) {
      value.store(row + frame * features.column_stride, features.column_stride,
                  std::min(kLanes, features.columns - frame));
    }
  }
}

float log_mel(const MelTables& tables, const Clip<float>& clip, Index first,
              const Matrix<float>& features, float* scratch) {
  float* const spectrum = scratch + tables.frames.scratch_scalars(kLanes);
  const auto store = tables.compression.has_log ? store_bands<true> : store_bands<false>;
  Floats peak = Floats::constant(tables.compression.floor);
  for (Index done = 0; done < features.columns; done += kLanes) {
    const Index count = std::min(kLanes, features.columns - done);
    take_spectrum(tables, clip, first + done, count, scratch, spectrum);
    peak = store(tables, spectrum, features.some_columns({done, done + count}), peak);
    if (clip.is_silent_from(clip.frame_start(first + done))) {
      repeat_first_frame(features.some_columns({done, features.columns}));
      break;
    }
  }
  return largest_lane(peak);
}

}  // namespace
}  // namespace twiddle::audio::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END

template <>
twiddle::audio::MelKernels
twiddle::simd::kernels_for<twiddle::audio::MelKernels, twiddle::simd::kIsa>() {
  return {.lanes = audio::kLanes, .log_mel = audio::log_mel};
}
