#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/error.h"
#include "twiddle/learned/model.h"
#include "twiddle/view.h"

/// Audio, array and model files. Link `twiddle::io`; the kernels do not need it.
namespace twiddle::io {

struct Audio {
  std::vector<float> samples;  ///< Mono, full scale 1, never clipped.
  Index sample_rate = 0;
  /// What was wrong with a file that could still be read: cut short, or a NaN sample.
  std::vector<std::string> warnings;
};

/// Reads whatever libsndfile reads, from a file or a pipe ("-" is standard input), and averages
/// the channels. With a `sample_rate`, resamples to it at soxr's high quality. `progress` counts
/// thousandths of the file, and may throw to stop.
Audio load_audio(const std::filesystem::path& path, std::optional<Index> sample_rate = {},
                 const std::function<void(Index done, Index total)>& progress = {});

/// The same samples a block at a time, for a recording of any length.
class AudioStream {
 public:
  explicit AudioStream(const std::filesystem::path& path, std::optional<Index> sample_rate = {});
  AudioStream(AudioStream&&) = default;
  AudioStream& operator=(AudioStream&&) = default;

  /// The next samples, valid until the next call. Empty at the end.
  std::span<const float> read();
  /// Goes back to the start, even of a pipe.
  void rewind();

  Index sample_rate() const;
  /// The share of the file that has been read, from 0 to 1.
  double progress() const;
  /// Complete once `read` has reached the end.
  std::vector<std::string> warnings() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Writes a dense CPU array in NumPy's format. The file appears whole or not at all.
void save_npy(const std::filesystem::path& path, const View<const float>& array);

/// One safetensors file, which appears whole or not at all.
void save_model(const std::filesystem::path& path, const learned::Model& model);
/// Throws if the file is cut short, inconsistent, or from a newer format.
learned::Model load_model(const std::filesystem::path& path);

}  // namespace twiddle::io
