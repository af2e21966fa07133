#include "core/atomic_file.h"

#include <cerrno>
#include <cstdio>
#include <random>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/check.h"

namespace twiddle {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;

fs::path draft_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".twiddle-{:08x}{:08x}", random(), random());
}

/// A file with no name, of which even a killed process leaves nothing. Not every system has them.
Descriptor open_nameless([[maybe_unused]] const fs::path& target) {
#ifdef O_TMPFILE
  if (::access("/proc/self/fd", X_OK) == 0) {
    const fs::path folder = target.parent_path() / ".";
    return Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode));
  }
#endif
  return Descriptor();
}

}  // namespace

fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int depth = 0; depth < 40 && fs::is_symlink(path, error); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat older{};
  const bool exists = ::stat(path_.c_str(), &older) == 0;
  if (path_ == "-") {
    file_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(older.st_mode)) {
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else if (exists ? ::access(path_.c_str(), W_OK) == 0 : errno == ENOENT && !path_.empty()) {
    target_ = follow_links(path_);
    file_ = open_nameless(target_);
    if (!file_) {
      draft_ = draft_beside(target_);
      file_ =
          Descriptor(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode));
    }
    if (file_ && exists) ::fchmod(file_.get(), older.st_mode & 0777);
  }
  if (!file_) fail_io(errno, "write", path_);
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void AtomicFile::commit() {
  if (target_.empty()) return;
  if (::fsync(file_.get()) != 0 && errno != EINVAL) fail_io(errno, "write", path_);
  if (draft_.empty()) {
    draft_ = draft_beside(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_io(errno, "write", path_);
    }
  }
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) fail_io(errno, "write", path_);
  draft_.clear();
}

}  // namespace twiddle
