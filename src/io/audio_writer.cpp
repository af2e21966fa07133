#include "io/audio_writer.h"

#include <cmath>

#include "core/check.h"

#ifdef TWIDDLE_AUDIO_FILES
#include <sndfile.h>
#endif

namespace twiddle::io {

#ifdef TWIDDLE_AUDIO_FILES

Index write_audio(AtomicFile& file, AudioFormat format, Index sample_rate, Index length,
                  FunctionRef<void(SampleSink)> produce) {
  constexpr Index kLongestWav = (Index{1} << 30) - 1024;
  const bool is_flac = format == AudioFormat::flac;
  SF_INFO info{};
  info.samplerate = static_cast<int>(sample_rate);
  info.channels = 1;
  info.format = is_flac ? SF_FORMAT_FLAC | SF_FORMAT_PCM_24
                        : (length > kLongestWav ? SF_FORMAT_RF64 : SF_FORMAT_WAV) | SF_FORMAT_FLOAT;

  const TemporaryFile draft = make_temporary_file();
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound(
      sf_open_fd(draft.file.get(), SFM_WRITE, &info, SF_FALSE), sf_close);
  const auto check = [&](bool has_worked) {
    if (has_worked) return;
    fail(ErrorKind::io, "cannot write audio to the temporary file {}: {}", quote(draft.name),
         sf_strerror(sound.get()));
  };
  check(sound != nullptr);
  sf_command(sound.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);  // It holds the time of day.
  sf_command(sound.get(), SFC_SET_CLIPPING, nullptr, is_flac ? SF_TRUE : SF_FALSE);
  Index clipped = 0;
  produce([&](std::span<const float> samples) {
    for (const float sample : is_flac ? samples : samples.first(0)) {
      require(std::isfinite(sample), "FLAC cannot hold a NaN or an infinity; write a WAV");
      if (std::abs(sample) > 1) ++clipped;
    }
    check(sf_write_float(sound.get(), samples.data(), std::ssize(samples)) == std::ssize(samples));
  });
  check(sf_close(sound.release()) == 0);
  read_from_start(draft.file, draft.name, [&](std::string_view block) { file.write(block); });
  return clipped;
}

#else

Index write_audio(AtomicFile&, AudioFormat, Index, Index, FunctionRef<void(SampleSink)>) {
  fail(ErrorKind::unavailable,
       "cannot write audio: twiddle was built with TWIDDLE_AUDIO_FILES=OFF");
}

#endif

}  // namespace twiddle::io
