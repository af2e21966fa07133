#include "core/atomic_file.h"

#include <cerrno>
#include <cstdio>
#include <random>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/check.h"
#include "core/os.h"
#include "core/text.h"

namespace twiddle {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;
constexpr int kMostLinks = 40;

fs::path draft_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".twiddle-{:08x}{:08x}", random(), random());
}

/// Gives `file` the access that `path` has, as far as this user may, and never more.
void copy_access(const fs::path& path, const struct stat& older, const Descriptor& file) {
  const bool keeps_group = ::fchown(file.get(), older.st_uid, older.st_gid) == 0 ||
                           ::fchown(file.get(), static_cast<uid_t>(-1), older.st_gid) == 0;
  os::copy_acl(path, file);
  const mode_t for_group = keeps_group ? S_IRWXG : (older.st_mode & S_IRWXO) << 3;
  ::fchmod(file.get(), older.st_mode & (S_IRWXU | for_group | S_IRWXO));
}

}  // namespace

std::optional<int> descriptor_named(fs::path path) {
  if (path == "-") return STDOUT_FILENO;
  std::error_code error;
  for (int depth = 0; depth < kMostLinks; ++depth) {
    if (fs::equivalent(path.parent_path(), os::descriptor_folder(), error))
      return parse_integer<int>(path.filename().native());
    if (!fs::is_symlink(path, error)) break;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

bool names_standard_output(const fs::path& path) {
  const std::optional<int> number = descriptor_named(path);
  struct stat named{};
  struct stat standard{};
  return number && ::fstat(*number, &named) == 0 && ::fstat(STDOUT_FILENO, &standard) == 0 &&
         is_same_file(named, standard);
}

fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int depth = 0; depth < kMostLinks && fs::is_symlink(path, error); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat older{};
  const bool exists = ::stat(path_.c_str(), &older) == 0;
  const bool may_be_written =
      exists ? ::access(path_.c_str(), W_OK) == 0 : errno == ENOENT && !path_.empty();
  const int obstacle = errno;
  if (const std::optional<int> open = descriptor_named(path_)) {
    file_ = Descriptor(::fcntl(*open, F_DUPFD_CLOEXEC, 0));
  } else if (!may_be_written) {
    fail_io(obstacle, "write", path_);
  } else if (exists && !S_ISREG(older.st_mode)) {
    file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    target_ = follow_links(path_);
    file_ = os::open_nameless(target_.parent_path() / ".", kNewFileMode);
    if (!file_) {
      draft_ = draft_beside(target_);
      file_ =
          Descriptor(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode));
    }
    if (file_ && exists) copy_access(path_, older, file_);
  }
  if (!file_) fail_io(errno, "write", path_);
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void AtomicFile::commit() {
  if (target_.empty()) return;
  if (os::flush(file_) != 0 && errno != EINVAL) fail_io(errno, "write", path_);
  if (draft_.empty()) {
    draft_ = draft_beside(target_);
    const fs::path self = os::descriptor_folder() / std::to_string(file_.get());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_io(errno, "write", path_);
    }
  }
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) fail_io(errno, "write", path_);
  draft_.clear();
}

}  // namespace twiddle
