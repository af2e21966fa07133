#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <sndfile.h>

#include "core/file.h"
#include "twiddle/shape.h"

namespace twiddle::io {

/// Decodes an audio file to mono, a block at a time.
class AudioReader {
 public:
  explicit AudioReader(std::filesystem::path path);

  Index sample_rate() const { return info_.samplerate; }

  /// The next samples, valid until the next call. Empty at the end.
  std::span<const float> read();

  /// What was wrong with the file. Complete once `read` has reached the end.
  std::vector<std::string> warnings() const;

 private:
  void open();
  void recover_unfinished_wav();
  void note_first_bad_sample(std::span<const float> block);

  std::filesystem::path path_;
  Descriptor descriptor_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  std::vector<float> block_;
  Index samples_read_ = 0;
  bool decoder_failed_ = false;
  std::string bad_sample_;
};

}  // namespace twiddle::io
