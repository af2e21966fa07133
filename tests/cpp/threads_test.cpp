#include <atomic>
#include <latch>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include "core/mutex.h"
#include "core/os/linux_cgroups.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "folder.h"
#include "support.h"

namespace twiddle {
namespace {

TEST(ParallelFor, RunsEachTaskOnceAndNeverSharesASlot) {
  for (const int threads : {1, 2, 5}) {
    std::vector<int> runs(1000);
    std::vector<std::atomic<int>> inside(threads);
    parallel_for(1000, threads, [&](Index task, int slot) {
      EXPECT_EQ(++inside.at(slot), 1);
      ++runs[task];
      --inside[slot];
    });
    EXPECT_EQ(runs, std::vector<int>(1000, 1));
  }
}

TEST(Mutex, IsFreeInAForkedChildWithItsValueWhole) {
  static constinit Guarded<std::array<int, 2>> pair;
  std::latch is_half_way(1);
  const std::jthread writer([&] {
    pair.with([&](auto& values) {
      ++values[0];
      is_half_way.count_down();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      ++values[1];
    });
  });
  is_half_way.wait();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::_exit(pair.with([](const auto& values) { return values[0] - values[1]; }));
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Once, DoesNotLeaveAForkedChildWaitingForAnotherThread) {
  std::latch has_begun(1);
  std::latch has_forked(1);
  const pid_t parent = ::getpid();
  const auto make = [&] {
    if (::getpid() != parent) return 2;
    has_begun.count_down();
    has_forked.wait();
    return 1;
  };
  std::jthread first([&] { once(make); });
  has_begun.wait();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::_exit(once(make));
  }
  has_forked.count_down();
  first.join();
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 2);
  EXPECT_EQ(once(make), 1);
}

TEST(ParallelFor, ReallyRunsSideBySide) {
  std::latch all_started(3);
  std::vector<std::thread::id> ids(3);
  parallel_for(3, 3, [&](Index task, int /*slot*/) {
    ids[task] = std::this_thread::get_id();
    all_started.arrive_and_wait();
  });
  EXPECT_TRUE(ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
}

TEST(ParallelFor, NestsAndServesSeveralCallers) {
  std::atomic<int> total = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        parallel_for(200, 3, [&](Index, int) { parallel_for(5, 2, [&](Index, int) { ++total; }); });
      });
    }
  }
  EXPECT_EQ(total, 4000);
}

TEST(ParallelFor, PassesOnAnException) {
  const auto failing = [](Index task, int /*slot*/) {
    if (task == 57) throw Error(ErrorKind::invalid_argument, "task 57");
  };
  EXPECT_TRUE(test::refuses([&] { parallel_for(100, 3, failing); }, "task 57"));
}

TEST(Scratch, IsPooledButNeverLentTwice) {
  const std::byte* first = Scratch(1000, nullptr).data();
  const Scratch outer(500, nullptr);
  EXPECT_EQ(outer.data(), first);
  EXPECT_NE(Scratch(500, nullptr).data(), first);
}

#ifdef __linux__
TEST(Quotas, AreTheTightestUpTheCgroupTree) {
  const test::Folder root;
  const auto quota = [&] {
    os::CgroupQuota found;
    tighten(found, root.path(), "/a/b");
    return found;
  };
  root.write("a/b/cpu.max", "max 100000\n");
  root.write("a/b/memory.max", "max\n");
  EXPECT_EQ(quota().cpus, std::nullopt);
  EXPECT_EQ(quota().memory_bytes, std::nullopt);
  root.write("a/cpu.max", "250000 100000\n");
  root.write("a/memory.max", "4096\n");
  root.write("a/memory.swap.max", "0\n");
  EXPECT_EQ(quota().cpus, 3);
  EXPECT_EQ(quota().memory_bytes, 4096);
  EXPECT_EQ(quota().swap_bytes, 0);
  root.write("cpu.cfs_period_us", "100000\n");
  root.write("cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota().cpus, 3);
  root.write("cpu.cfs_quota_us", "50000\n");
  root.write("memory.limit_in_bytes", "1024\n");
  EXPECT_EQ(quota().cpus, 1);
  EXPECT_EQ(quota().memory_bytes, 1024);
}
#endif

}  // namespace
}  // namespace twiddle
