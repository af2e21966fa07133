#include <limits>

#include "core/check.h"
#include "twiddle/io.h"

#ifdef TWIDDLE_AUDIO_FILES
#include "io/audio_reader.h"
#include "io/resampler.h"
#endif

namespace twiddle::io {

Audio load_audio(const std::filesystem::path& path, std::optional<Index> sample_rate) {
  if (sample_rate) require_in_range("rate", *sample_rate, 1, std::numeric_limits<int>::max());
#ifdef TWIDDLE_AUDIO_FILES
  AudioReader reader(path);
  Audio audio;
  audio.sample_rate = sample_rate.value_or(reader.sample_rate());
  std::optional<Resampler> resampler;
  if (audio.sample_rate != reader.sample_rate()) {
    resampler.emplace(reader.sample_rate(), audio.sample_rate);
  }
  for (std::span<const float> block = reader.read(); !block.empty(); block = reader.read()) {
    if (resampler) {
      resampler->push(block, audio.samples);
    } else {
      audio.samples.insert(audio.samples.end(), block.begin(), block.end());
    }
  }
  if (resampler) resampler->finish(audio.samples);
  audio.warnings = reader.warnings();
  return audio;
#else
  fail(ErrorKind::unavailable, "cannot read {}: twiddle was built with TWIDDLE_AUDIO_FILES=OFF",
       quote(path.native()));
#endif
}

}  // namespace twiddle::io
