// `denoise` on a GPU. Only each frame's loudness goes to the host, which picks the quiet ones.
#pragma once

#include "twiddle/audio/stft.h"

namespace twiddle::audio {

/// The arguments have been checked.
void denoise_on(Device device, const View<const float>& samples,
                const std::optional<View<const float>>& noise, const View<float>& clean,
                const StftOptions& frames, Stream stream);

}  // namespace twiddle::audio
