#include "io/audio_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/check.h"

namespace twiddle::io {
namespace {

/// Far more than libsndfile's limit on channels.
constexpr Index kBlockValues = Index{1} << 16;

}  // namespace

AudioReader::AudioReader(const std::filesystem::path& path)
    : name_(quote(path.native())), file_(open_seekable_input(path)), block_(kBlockValues) {
  rewind();
}

void AudioReader::rewind() {
  samples_read_ = 0;
  found_bad_sample_ = false;
  warnings_.clear();
  try {
    sample_rate_ = decoder_.emplace(file_, 0).sample_rate();
  } catch (const Error& error) {
    reject("cannot read {} as audio: {}", name_, error.what());
  }
}

std::span<const float> AudioReader::read() {
  Index count = 0;
  while (decoder_ && (count = decoder_->read(block_)) == 0) finish_recording();
  if (!decoder_) return {};

  const Index channels = decoder_->channels();
  for (Index i = 0; channels > 1 && i < count; ++i) {
    const float* frame = block_.data() + i * channels;
    block_[i] = static_cast<float>(std::accumulate(frame, frame + channels, 0.0) /
                                   static_cast<double>(channels));
  }
  const std::span<const float> mono(block_.data(), count);
  note_first_bad_sample(mono);
  samples_read_ += count;
  return mono;
}

void AudioReader::finish_recording() {
  const std::optional<Index> next = decoder_->next_recording();
  if (!next && decoder_->is_cut_short()) {
    warnings_.push_back(fmt::format("{} is cut short or damaged; using the {} samples that it has",
                                    name_, samples_read_));
  }
  decoder_.reset();
  if (!next) return;
  try {
    const Index rate = decoder_.emplace(file_, *next).sample_rate();
    require(rate == sample_rate_, "its rate changes to {} Hz", rate);
  } catch (const Error& error) {
    decoder_.reset();
    warnings_.push_back(
        fmt::format("{}: all after sample {} is left out: {}", name_, samples_read_, error.what()));
  }
}

void AudioReader::note_first_bad_sample(std::span<const float> block) {
  const auto bad = std::ranges::find_if(block, [](float x) { return !std::isfinite(x); });
  if (bad == block.end() || std::exchange(found_bad_sample_, true)) return;
  const Index index = samples_read_ + (bad - block.begin());
  warnings_.push_back(fmt::format("{}: sample {} (at {:.3f} s) is {}", name_, index,
                                  static_cast<double>(index) / static_cast<double>(sample_rate_),
                                  std::isnan(*bad) ? "NaN" : "infinite"));
}

}  // namespace twiddle::io
