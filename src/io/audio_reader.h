#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/decoder.h"

namespace twiddle::io {

/// Reads an audio file as mono, a block at a time.
class AudioReader {
 public:
  explicit AudioReader(const std::filesystem::path& path);

  Index sample_rate() const { return sample_rate_; }

  /// The next samples, valid until the next call. Empty at the end.
  std::span<const float> read();

  void rewind();
  double progress() const { return decoder_ ? std::min(decoder_->progress(), 1.0) : 1; }

  /// What was wrong with the file. Complete once `read` has reached the end.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void finish_recording();
  void note_first_bad_sample(std::span<const float> block);

  std::string name_;  // Quoted, for messages.
  Descriptor file_;
  std::optional<Decoder> decoder_;
  Index sample_rate_ = 0;
  std::vector<float> block_;
  Index samples_read_ = 0;
  bool found_bad_sample_ = false;
  std::vector<std::string> warnings_;
};

}  // namespace twiddle::io
