#include "core/atomic_file.h"
#include "folder.h"
#include "support.h"
#include "twiddle/io.h"

namespace twiddle {
namespace {

namespace fs = std::filesystem;

TEST(AtomicFile, LeavesTheOlderFileUntilItCommits) {
  const test::Folder folder;
  const fs::path path = folder.write("kept", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  AtomicFile(path).write("abandoned");
  EXPECT_EQ(folder.entries(), 1);

  AtomicFile file(path);
  file.write("new");
  EXPECT_EQ(read_file(path), "old");
  file.commit();
  EXPECT_EQ(read_file(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(folder.entries(), 1);
}

TEST(AtomicFile, WritesThroughALink) {
  const test::Folder folder;
  fs::create_symlink("target", folder.path() / "link");
  AtomicFile file(folder.path() / "link");
  file.write("text");
  file.commit();
  EXPECT_TRUE(fs::is_symlink(folder.path() / "link"));
  EXPECT_EQ(read_file(folder.path() / "target"), "text");
}

TEST(AtomicFile, NamesWhatItCannotWriteOnOneLine) {
  const test::Folder folder;
  EXPECT_TRUE(test::refuses([&] { return AtomicFile(folder.path() / "a\nb/c"); },
                            "a\\nb/c\": No such file", ErrorKind::io));
  EXPECT_TRUE(test::refuses([&] { return AtomicFile(folder.path()); }, "directory", ErrorKind::io));
}

TEST(Npy, AlignsItsDataAfterTheHeader) {
  const test::Folder folder;
  const std::vector<float> values = {1, 2, 3};
  io::save_npy(folder.path() / "a.npy", values);
  const std::string bytes = read_file(folder.path() / "a.npy");
  EXPECT_NE(bytes.find("'shape': (3,)"), std::string::npos);
  EXPECT_EQ(bytes.substr(128), std::string(reinterpret_cast<const char*>(values.data()), 12));
}

}  // namespace
}  // namespace twiddle
