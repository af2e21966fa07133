#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/error.h"
#include "twiddle/view.h"

/// Audio and array files. Link `twiddle::io`; the kernels do not need it.
namespace twiddle::io {

struct Audio {
  std::vector<float> samples;  ///< Mono, full scale 1, never clipped.
  Index sample_rate = 0;
  /// What was wrong with a file that could still be read: cut short, or a NaN sample.
  std::vector<std::string> warnings;
};

/// Reads whatever libsndfile reads, from a file or a pipe ("-" is standard input), and averages
/// the channels. With a `sample_rate`, resamples to it at soxr's high quality.
Audio load_audio(const std::filesystem::path& path, std::optional<Index> sample_rate = {});

/// Writes a dense CPU array in NumPy's format. The file appears whole or not at all.
void save_npy(const std::filesystem::path& path, const View<const float>& array);

}  // namespace twiddle::io
