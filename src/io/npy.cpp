#include "io/npy.h"

#include <bit>

#include "core/check.h"
#include "core/integer.h"
#include "twiddle/io.h"

namespace twiddle::io {

void write_npy(AtomicFile& file, const View<const float>& array) {
  require(array.device().is_cpu() && array.is_dense(),
          "array is strided or on a GPU; expected a dense one on the cpu");
  using std::string_literals::operator""s;
  const std::string magic = "\x93NUMPY\x01\x00"s;
  std::string header =
      fmt::format("{{'descr': '{}f4', 'fortran_order': False, 'shape': {}, }}",
                  std::endian::native == std::endian::little ? '<' : '>', to_string(array.shape()));
  // Spaces and a newline bring the data to a multiple of 64 bytes.
  const Index prefix = std::ssize(magic) + 2;
  header.resize(round_up(prefix + std::ssize(header) + 1, 64) - prefix, ' ');
  header.back() = '\n';
  file.write(magic + static_cast<char>(header.size() % 256) +
             static_cast<char>(header.size() / 256) + header);
  file.write({reinterpret_cast<const char*>(array.data()), array.size() * sizeof(float)});
}

void save_npy(const std::filesystem::path& path, const View<const float>& array) {
  AtomicFile file(path);
  write_npy(file, array);
  file.commit();
}

}  // namespace twiddle::io
