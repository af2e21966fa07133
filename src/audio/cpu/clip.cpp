#include "audio/cpu/clip.h"

#include <algorithm>

namespace twiddle::audio {

bool Clip::is_silent_from(Index start) const {
  const Index mirrored = pad_mode == PadMode::reflect ? framing.padding + 1 : 0;
  return start >= framing.recorded && framing.length - mirrored >= framing.recorded;
}

void Clip::copy(Index start, Index count, float* to) const {
  const auto padding_at = [&](Index position) {
    if (pad_mode == PadMode::reflect) {
      position = position < 0 ? -position : std::min(position, 2 * (framing.length - 1) - position);
    }
    return position >= 0 && position < framing.recorded ? samples[position * stride] : 0.0F;
  };
  const Index end = start + count;
  Index position = start;
  for (; position < std::min<Index>(end, 0); ++position) *to++ = padding_at(position);
  for (; position < std::min(end, framing.recorded); ++position) *to++ = samples[position * stride];
  for (; position < end; ++position) *to++ = padding_at(position);
}

}  // namespace twiddle::audio
