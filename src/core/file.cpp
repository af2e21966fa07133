#include "core/file.h"

#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/check.h"
#include "core/environment.h"
#include "core/function_ref.h"

namespace twiddle {
namespace {

void for_each_block(const Descriptor& file, const std::filesystem::path& path,
                    FunctionRef<void(std::string_view)> consume,
                    std::size_t most_bytes = SIZE_MAX) {
  std::string block(std::size_t{1} << 16, '\0');
  while (const ssize_t count =
             ::read(file.get(), block.data(), std::min(block.size(), most_bytes))) {
    if (count > 0) {
      consume(std::string_view(block).substr(0, count));
      most_bytes -= count;
    } else if (errno != EINTR) {
      fail_io(errno, "read", path);
    }
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor open_input(const std::filesystem::path& path) {
  Descriptor file(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_io(errno, "open", path);
  return file;
}

Descriptor open_seekable_input(const std::filesystem::path& path) {
  Descriptor file = open_input(path);
  struct stat status{};
  if (::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode)) return file;
  if (S_ISDIR(status.st_mode)) fail_io(EISDIR, "open", path);

  TemporaryFile spool = make_temporary_file();
  for_each_block(file, path,
                 [&](std::string_view block) { write_all(spool.file, block, spool.name); });
  ::lseek(spool.file.get(), 0, SEEK_SET);
  return std::move(spool.file);
}

TemporaryFile make_temporary_file() {
  const std::string folder = environment("TMPDIR").value_or("/tmp");
  std::string name = folder + "/twiddle-XXXXXX";
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (!file) fail_io(errno, "create a temporary file in", folder);
  ::unlink(name.c_str());
  return {std::move(file), name};
}

void read_from_start(const Descriptor& file, const std::filesystem::path& path,
                     FunctionRef<void(std::string_view)> take) {
  ::lseek(file.get(), 0, SEEK_SET);
  for_each_block(file, path, take);
}

std::string read_up_to(const Descriptor& file, std::size_t count,
                       const std::filesystem::path& path) {
  std::string contents;
  for_each_block(file, path, [&](std::string_view block) { contents += block; }, count);
  return contents;
}

std::string read_file(const std::filesystem::path& path) {
  return read_up_to(open_input(path), SIZE_MAX, path);
}

void write_all(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      fail_io(errno, "write", path);
    }
  }
}

}  // namespace twiddle
