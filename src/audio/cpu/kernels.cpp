// The fused log-mel kernel, with one frame in each lane. Compiled once per instruction set.
#include "audio/cpu/kernels.h"

#include <algorithm>

#include "fft/cpu/tile.h"
#include "simd/math.h"
#include "simd/transpose.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::audio::inline TWIDDLE_TARGET {
namespace {

using Floats = simd::Pack<float>;
using Frames = simd::Rows<const float>;
constexpr Index kLanes = Floats::kLanes;

/// Scratch is the tile, then one pack per bin, then one frame per lane.
Index tile_floats(const MelTables& tables) { return tables.fft.complex.slots * fft::kSlot<float>; }

Index scratch_floats(const MelTables& tables) {
  return tile_floats(tables) + (tables.fft.bins() + tables.fft.length) * kLanes;
}

/// Points the lanes at `count` frames from `first` on. A frame that cannot be read in place is
/// copied to `spare`. Lanes left over repeat the last frame, so they cannot raise the peak.
Frames locate_frames(const MelTables& tables, const Clip& clip, Index first, Index count,
                     float* spare) {
  const Index length = tables.fft.length;
  Frames frames;
  for (Index lane = 0; lane < kLanes; ++lane) {
    const Index start = (first + lane) * tables.hop_length - clip.framing.padding;
    if (lane >= count) {
      frames[lane] = frames[lane - 1];
    } else if (clip.is_plain(start, length)) {
      frames[lane] = clip.samples + start;
    } else {
      clip.copy(start, length, spare + lane * length);
      frames[lane] = spare + lane * length;
    }
  }
  return frames;
}

/// Window, transform and square: leaves one pack per bin in `spectrum`.
void power_spectrum(const MelTables& tables, const Frames frames, float* memory, float* spectrum) {
  const fft::RealTile<float> tile(tables.fft, memory);
  const float* window = tables.window.data();
  const float* upcoming = frames.back() + tables.fft.length;
  tile.load(
      [&](Index i) TWIDDLE_INLINE_LAMBDA {
        // The hardware does not foresee the next tile's samples behind so many short streams.
        simd::prefetch(upcoming, 4 * i);
        simd::prefetch(upcoming, 4 * i + 2 * kLanes);
        const Floats weights = Floats::load(window + i);
        simd::Square<float> rows;
        unroll<kLanes>([&](auto lane) TWIDDLE_INLINE_LAMBDA {
          rows[lane] = Floats::load(frames[lane] + i) * weights;
        });
        return simd::transpose<float>(rows);
      },
      [&](Index i) TWIDDLE_INLINE_LAMBDA {
        return simd::load_column<float>(frames, i) * Floats::constant(window[i]);
      });
  tile.transform([&](Index k, const fft::Complex<Floats>& bin)
                     TWIDDLE_INLINE_LAMBDA { fft::power(bin).store(spectrum + k * kLanes); });
}

/// Stores the log-mel power of `count` frames from `first` on, and returns the raised `peak`.
Floats store_log_mel(const MelTables& tables, const float* spectrum, const FeatureSpan span,
                     Index first, Index count, Floats peak) {
  constexpr int kGroup = MelTables::kGroup;
  const Floats floor = Floats::constant(tables.log_floor);
  const float* weights = tables.weights.data();
  float* out = span.frame_zero + first * span.frame_stride;
  Index bands_left = tables.bands;
  for (const MelTables::BandGroup& group : tables.groups) {
    std::array<const float*, kGroup> bins;
    std::array<Floats, kGroup> sums;
    unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      bins[i] = spectrum + group.first_bin[i] * kLanes;
      sums[i] = Floats::constant(0);
    });
    for (Index at = 0; at < group.width * kLanes; at += kLanes, weights += kGroup) {
      unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
        sums[i] = mul_add(Floats::constant(weights[i]), Floats::load(bins[i] + at), sums[i]);
      });
    }
    unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      sums[i] = at_least(simd::log10(sums[i]), floor);
      peak = at_least(peak, sums[i]);
    });
    unroll<kGroup>([&](auto i) TWIDDLE_INLINE_LAMBDA {
      if (i >= bands_left) return;
      sums[i].store(out, span.frame_stride, count);
      simd::prefetch(out, 4 * kLanes);
      out += span.band_stride;
    });
    bands_left -= kGroup;
  }
  return peak;
}

/// Replaces each value of the span by `change(value)`.
template <class Change>
TWIDDLE_INLINE void update(const MelTables& tables, const FeatureSpan span, const Change& change) {
  for (Index band = 0; band < tables.bands; ++band) {
    float* const row = span.frame_zero + band * span.band_stride;
    Index frame = span.begin;
    if (span.frame_stride == 1) {
      for (; frame + kLanes <= span.end; frame += kLanes) {
        change(Floats::load(row + frame)).store(row + frame);
      }
    }
    for (; frame < span.end; frame += kLanes) {
      float* const at = row + frame * span.frame_stride;
      const Index count = std::min(kLanes, span.end - frame);
      change(Floats::load(at, span.frame_stride, count)).store(at, span.frame_stride, count);
    }
  }
}

float log_mel(const MelTables& tables, const Clip& clip, const FeatureSpan& span, float* scratch) {
  float* const spectrum = scratch + tile_floats(tables);
  float* const spare = spectrum + tables.fft.bins() * kLanes;
  const Floats floor = Floats::constant(tables.log_floor);
  Floats peak = floor;
  FeatureSpan rest = span;
  for (; rest.begin < rest.end; rest.begin += kLanes) {
    if (clip.is_silent_from(rest.begin * tables.hop_length - clip.framing.padding)) break;
    const Index count = std::min(kLanes, rest.end - rest.begin);
    power_spectrum(tables, locate_frames(tables, clip, rest.begin, count, spare), scratch,
                   spectrum);
    peak = store_log_mel(tables, spectrum, span, rest.begin, count, peak);
  }
  update(tables, rest, [floor](Floats /*unset*/) TWIDDLE_INLINE_LAMBDA { return floor; });
  return largest_lane(peak);
}

void normalize(const MelTables& tables, const FeatureSpan& span, float peak) {
  const Floats floor = Floats::constant(peak - kClipRange);
  update(tables, span, [floor](Floats value) TWIDDLE_INLINE_LAMBDA {
    return mul_add(at_least(value, floor), Floats::constant(kClipScale),
                   Floats::constant(kClipShift * kClipScale));
  });
}

}  // namespace
}  // namespace twiddle::audio::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END

template <>
twiddle::audio::MelKernels
twiddle::simd::kernels_for<twiddle::audio::MelKernels, twiddle::simd::kIsa>() {
  return {.lanes = audio::kLanes,
          .scratch_floats = audio::scratch_floats,
          .log_mel = audio::log_mel,
          .normalize = audio::normalize};
}
