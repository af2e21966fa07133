#include <limits>

#include "core/check.h"
#include "core/memory.h"
#include "core/quotas.h"
#include "twiddle/io.h"

#ifdef TWIDDLE_AUDIO_FILES
#include "io/audio_reader.h"
#include "io/resampler.h"
#endif

namespace twiddle::io {

#ifdef TWIDDLE_AUDIO_FILES

struct AudioStream::State {
  State(const std::filesystem::path& path, std::optional<Index> wanted_rate)
      : reader(path), rate(wanted_rate.value_or(reader.sample_rate())) {
    start();
  }

  void start() {
    if (rate != reader.sample_rate()) resampler.emplace(reader.sample_rate(), rate);
    unused = {};
  }

  AudioReader reader;
  Index rate;
  std::optional<Resampler> resampler;
  std::span<const float> unused;
  std::vector<float> resampled;
};

AudioStream::AudioStream(const std::filesystem::path& path, std::optional<Index> sample_rate) {
  if (sample_rate) require_in_range("rate", *sample_rate, 1, std::numeric_limits<int>::max());
  state_ = std::make_shared<State>(path, sample_rate);
}

std::span<const float> AudioStream::read() {
  State& state = *state_;
  // A steep rise in rate takes little at a time, so that its result stays small.
  const auto most = static_cast<std::size_t>((state.reader.sample_rate() << 17) / state.rate + 1);
  if (!state.resampler) return state.reader.read();
  state.resampled.clear();
  while (state.resampled.empty() && state.resampler) {
    if (state.unused.empty()) state.unused = state.reader.read();
    if (state.unused.empty()) {
      state.resampler->finish(state.resampled);
      state.resampler.reset();
    } else {
      const std::size_t count = std::min(most, state.unused.size());
      state.resampler->push(state.unused.first(count), state.resampled);
      state.unused = state.unused.subspan(count);
    }
  }
  return state.resampled;
}

void AudioStream::rewind() {
  state_->reader.rewind();
  state_->start();
}

Index AudioStream::sample_rate() const { return state_->rate; }
double AudioStream::progress() const { return state_->reader.progress(); }
std::vector<std::string> AudioStream::warnings() const { return state_->reader.warnings(); }

#else

AudioStream::AudioStream(const std::filesystem::path& path, std::optional<Index> /*sample_rate*/) {
  fail(ErrorKind::unavailable, "cannot read {}: twiddle was built with TWIDDLE_AUDIO_FILES=OFF",
       quote(path.native()));
}

// No stream can exist to call these on.
std::span<const float> AudioStream::read() { return {}; }
void AudioStream::rewind() {}
Index AudioStream::sample_rate() const { return 0; }
double AudioStream::progress() const { return 0; }
std::vector<std::string> AudioStream::warnings() const { return {}; }

#endif

Audio load_audio(const std::filesystem::path& path, std::optional<Index> sample_rate,
                 const std::function<void(Index, Index)>& progress) {
  AudioStream stream(path, sample_rate);
  Audio audio;
  std::vector<float>& samples = audio.samples;
  for (std::span<const float> block = stream.read(); !block.empty(); block = stream.read()) {
    if (samples.size() + block.size() > samples.capacity())
      require_memory(2 * bytes_of(samples), "the recording");
    samples.insert(samples.end(), block.begin(), block.end());
    if (progress) progress(static_cast<Index>(1000 * stream.progress()), 1000);
  }
  audio.sample_rate = stream.sample_rate();
  audio.warnings = stream.warnings();
  return audio;
}

}  // namespace twiddle::io
