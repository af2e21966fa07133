#include "io/audio_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <mutex>
#include <numeric>

#include <unistd.h>

#include "core/check.h"
#include "core/text.h"

namespace twiddle::io {
namespace {

constexpr Index kBlockValues = Index{1} << 16;

/// A program that writes to a pipe cannot know the size, and puts a huge one in its place.
bool is_placeholder(Index size) {
  return (size >= 0x7F000000 && size <= 0x7FFFFFFF) || (size >= 0xFFFF0000 && size <= 0xFFFFFFFF);
}

/// libsndfile trims a header's length to what the file holds, and says so only in its log.
bool header_promised_more(SNDFILE* file) {
  std::array<char, 1 << 14> log{};
  sf_command(file, SFC_GET_LOG_INFO, log.data(), log.size());
  return std::ranges::any_of(split(log.data(), '\n'), [](std::string_view line) {
    if (line.find("does not match value from 'ds64'") != line.npos ||
        line.find("File ended unexpectedly") != line.npos ||
        line.find("lacks an end-of-stream bit") != line.npos) {
      return true;
    }
    // Such as "data : 352000 (should be 1956)".
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() != 6 || (words[0] != "data" && words[0] != "SSND" && words[0] != "riff"))
      return false;
    return words[3] == "(should" && !is_placeholder(parse_integer<Index>(words[2]).value_or(0));
  });
}

}  // namespace

AudioReader::AudioReader(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open_seekable_input(path_)) {
  char first_byte = 0;
  if (::pread(descriptor_.get(), &first_byte, 1, 0) == 0) {
    reject("cannot read {} as audio: it is empty", quote(path_.native()));
  }
  open();
  if (info_.frames == 0) recover_unfinished_wav();
  block_.resize(std::max<Index>(kBlockValues, info_.channels));
}

void AudioReader::open() {
  static std::mutex opening;  // The reason for a failure is a global.
  const std::scoped_lock lock(opening);
  // libsndfile closes the descriptor of a file that it refuses, so it gets one of its own.
  file_.reset(sf_open_fd(::dup(descriptor_.get()), SFM_READ, &info_, SF_TRUE));
  if (file_) return;
  // It also says that a broken MP3 "does not exist".
  const std::string_view reason = sf_strerror(nullptr);
  reject("cannot read {} as audio: {}", quote(path_.native()),
         reason.find("does not exist") == reason.npos ? reason : "it is damaged");
}

/// A recorder that is stopped abruptly leaves zero sizes in the header, and samples after it.
void AudioReader::recover_unfinished_wav() {
  sf_count_t header_bytes = ::lseek(descriptor_.get(), 0, SEEK_CUR);
  std::array<unsigned char, 8> riff{};
  if (::pread(descriptor_.get(), riff.data(), riff.size(), 0) != std::ssize(riff)) return;
  const Index claimed = riff[4] | riff[5] << 8 | riff[6] << 16 | Index{riff[7]} << 24;
  if (std::memcmp(riff.data(), "RIFF", 4) != 0 || claimed > header_bytes) return;

  info_.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | (info_.format & SF_FORMAT_SUBMASK);
  ::lseek(descriptor_.get(), 0, SEEK_SET);
  open();
  sf_command(file_.get(), SFC_SET_RAW_START_OFFSET, &header_bytes, sizeof header_bytes);
  sf_seek(file_.get(), 0, SEEK_SET);
}

std::span<const float> AudioReader::read() {
  if (decoder_failed_) return {};
  const Index channels = info_.channels;
  const Index count = sf_readf_float(file_.get(), block_.data(), std::ssize(block_) / channels);
  decoder_failed_ = sf_error(file_.get()) != SF_ERR_NO_ERROR;
  for (Index i = 0; channels > 1 && i < count; ++i) {
    const float* frame = block_.data() + i * channels;
    block_[i] = static_cast<float>(std::accumulate(frame, frame + channels, 0.0) / info_.channels);
  }
  const std::span<const float> mono(block_.data(), count);
  note_first_bad_sample(mono);
  samples_read_ += count;
  return mono;
}

void AudioReader::note_first_bad_sample(std::span<const float> block) {
  const auto bad = std::ranges::find_if(block, [](float x) { return !std::isfinite(x); });
  if (bad == block.end() || !bad_sample_.empty()) return;
  const Index index = samples_read_ + (bad - block.begin());
  bad_sample_ = fmt::format("{}: sample {} (at {:.3f} s) is {}", quote(path_.native()), index,
                            static_cast<double>(index) / info_.samplerate,
                            std::isnan(*bad) ? "NaN" : "infinite");
}

std::vector<std::string> AudioReader::warnings() const {
  // An MP3's length is only an estimate, and a FLAC stream may not state one.
  const bool length_is_known =
      (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && info_.frames != SF_COUNT_MAX;
  std::vector<std::string> warnings;
  if (decoder_failed_ || (length_is_known && samples_read_ < info_.frames) ||
      header_promised_more(file_.get())) {
    warnings.push_back(fmt::format("{} is cut short or damaged; using the {} samples that it has",
                                   quote(path_.native()), samples_read_));
  }
  if (!bad_sample_.empty()) warnings.push_back(bad_sample_);
  return warnings;
}

}  // namespace twiddle::io
