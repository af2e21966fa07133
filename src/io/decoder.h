#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <sndfile.h>

#include "core/file.h"
#include "twiddle/shape.h"

namespace twiddle::io {

/// libsndfile on the recording that starts at one offset of a file, with its blind spots covered.
/// Most files hold one recording, but MP3 and Ogg files can simply be joined.
class Decoder {
 public:
  /// Throws `Error` with the bare reason if no recording starts there. `file` must outlive this.
  Decoder(const Descriptor& file, Index start);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  Index sample_rate() const { return info_.samplerate; }
  Index channels() const { return info_.channels; }

  /// The share of the whole file that lies before the next byte to read.
  double progress() const {
    return static_cast<double>(start_ + position_) / static_cast<double>(start_ + length_);
  }

  /// Fills `interleaved` with whole frames, and returns their number. 0 is the end.
  Index read(std::span<float> interleaved);

  /// These two are for once `read` has reached the end.
  bool is_cut_short() const;
  std::optional<Index> next_recording() const;

 private:
  void open();
  void recover_unfinished_wav();
  int container() const { return info_.format & SF_FORMAT_TYPEMASK; }
  std::string bytes_at(Index offset, Index count) const;

  const Descriptor& file_;
  Index start_;
  Index length_;  // From `start_` to the end of the file.
  Index position_ = 0;
  bool hides_end_ = false;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
  Index frames_read_ = 0;
  bool failed_ = false;
};

}  // namespace twiddle::io
