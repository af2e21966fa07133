#pragma once

#include <fmt/core.h>

#include "audio/cpu/clip.h"
#include "fft/cpu/tables.h"
#include "simd/isa.h"

namespace twiddle::audio {

template <class T>
struct FrameTables {
  explicit FrameTables(const FrameRule& rule)
      : rule(rule), fft(rule.n_fft()), window(rule.window.begin(), rule.window.end()) {}

  /// Scratch starts with the FFT's tile, and then has room for a frame in each lane, twice over if
  /// frames are conditioned in a copy. The rest is the kernel's own.
  Index tile_scalars(Index lanes) const { return 2 * fft.complex.slots * lanes; }
  Index scratch_scalars(Index lanes) const {
    const bool needs_copy = !rule.has_plain_frames() && !rule.only_loses_means();
    return tile_scalars(lanes) + (needs_copy ? 2 * fft.length + 1 : fft.length) * lanes;
  }

  std::string schedule(Index lanes) const {
    return fmt::format("{}, {} frames per tile, {} real samples as complex {}",
                       simd::name_of(simd::active_isa()), lanes, fft.length,
                       to_string(fft.complex.schedule));
  }

  FrameRule rule;
  fft::RealTables<T> fft;
  std::vector<T> window;
};

}  // namespace twiddle::audio
