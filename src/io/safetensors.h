// The safetensors format: 8 bytes for the size of a JSON header, that header, and the tensors.
#pragma once

#include <map>
#include <vector>

#include "core/atomic_file.h"
#include "core/range.h"

namespace twiddle::io {

struct SafetensorsHeader {
  struct Tensor {
    std::string dtype;
    std::vector<Index> shape;
    Range bytes;  ///< Within the data.
  };
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

void write_safetensors(AtomicFile& file, const SafetensorsHeader& header, std::string_view data);

/// Reads in two steps, so that the header can be refused first. Errors do not name the file.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(const std::filesystem::path& path);

  /// Its tensors' bytes follow one another from 0. Their types and shapes are not checked.
  const SafetensorsHeader& header() const { return header_; }
  std::string read_data() const;

 private:
  std::filesystem::path path_;
  Descriptor file_;
  SafetensorsHeader header_;
  Index data_bytes_ = 0;
};

}  // namespace twiddle::io
