// A .npy file that holds one record of a structured type, so that an array and the numbers that
// describe it are saved together. In NumPy, `np.load(path)["name"]` gives a field.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/atomic_file.h"
#include "twiddle/shape.h"

namespace twiddle::io {

struct RecordField {
  std::string name;
  /// NumPy's code without its byte order, such as "f8" or "S17".
  std::string type;
  Shape shape;
  std::string_view bytes;
};

void write_record(AtomicFile& file, const std::vector<RecordField>& fields);

/// The fields refer to `content`. Throws if it is not such a file, or is cut short.
std::vector<RecordField> parse_record(std::string_view content);

}  // namespace twiddle::io
