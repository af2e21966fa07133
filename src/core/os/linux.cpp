#include <algorithm>
#include <ctime>
#include <fstream>
#include <limits>
#include <memory>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/mutex.h"
#include "core/os.h"
#include "core/os/linux_cgroups.h"
#include "core/text.h"

namespace twiddle::os {
namespace {

namespace fs = std::filesystem;

constexpr Index kUnlimited = std::numeric_limits<Index>::max();

/// From a file of lines such as "name: value".
std::optional<std::string> field_of(const fs::path& file, std::string_view name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() > 1 && fields[0] == name) return std::string(fields[1]);
  }
  return std::nullopt;
}

Index room_under(const CgroupQuota& quota) {
  struct sysinfo machine{};
  rlimit address_space{};
  Index mapped = 0;  // In pages, like the next two.
  Index resident = 0;
  Index from_files = 0;
  if (::sysinfo(&machine) != 0 || ::getrlimit(RLIMIT_AS, &address_space) != 0 ||
      !(std::ifstream("/proc/self/statm") >> mapped >> resident >> from_files)) {
    return kUnlimited;
  }
  const auto capped = [&](unsigned long units, std::optional<Index> cap) {
    return std::min<Index>(units * machine.mem_unit, cap.value_or(kUnlimited));
  };
  const Index page = ::sysconf(_SC_PAGESIZE);
  const Index memory =
      capped(machine.totalram, quota.memory_bytes) + capped(machine.totalswap, quota.swap_bytes);
  const Index addresses = std::min<rlim_t>(address_space.rlim_cur, kUnlimited);
  return std::max<Index>(
      std::min(memory - (resident - from_files) * page, addresses - mapped * page), 0);
}

double seconds_on(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

System system() { return System::linux_kernel; }

std::optional<std::string> cpu_model() { return field_of("/proc/cpuinfo", "model name"); }

int allowed_cpus() {
  cpu_set_t affinity;
  const Index cpus = ::sched_getaffinity(0, sizeof affinity, &affinity) == 0
                         ? CPU_COUNT(&affinity)
                         : std::thread::hardware_concurrency();
  return static_cast<int>(std::max<Index>(std::min(cpus, own_quota().cpus.value_or(cpus)), 1));
}

Index last_cache_bytes() {
#ifdef _SC_LEVEL3_CACHE_SIZE  // musl lacks it.
  return std::max<Index>(::sysconf(_SC_LEVEL3_CACHE_SIZE), 0);
#else
  return 0;
#endif
}

ArmFeatures arm_features() {
#ifdef __aarch64__
  return {.dotprod = (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .i8mm = (::getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0,
          .bf16 = (::getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0};
#else
  return {};
#endif
}

Index memory_room(Index wanted) {
  const Index room = room_under(once([] { return own_quota(); }));
  return room >= wanted ? room : room_under(own_quota());  // A cap may have been raised since.
}

void prefer_huge_pages(void* block, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (bytes >= 2 * kHugePage && std::align(kHugePage, kHugePage, block, bytes) != nullptr)
    ::madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

bool start_thread(const char* name, void (*body)(void*), void* argument) try {
  std::thread thread(body, argument);
  ::pthread_setname_np(thread.native_handle(), name);
  thread.detach();
  return true;
} catch (const std::exception&) {
  return false;
}

fs::path executable() {
  std::error_code absent;
  return fs::read_symlink("/proc/self/exe", absent);
}

char** variables() { return environ; }

unsigned parent_of(unsigned pid) {
  const auto parent = field_of(fmt::format("/proc/{}/status", pid), "PPid");
  return parse_integer<unsigned>(parent.value_or("")).value_or(0);
}

bool is_in_container() {
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
  struct stat name_space{};
  return ::stat("/proc/self/ns/pid", &name_space) != 0 || name_space.st_ino != kFirstPidNamespace;
}

bool is_from_terminal(const siginfo_t& signal) { return signal.si_code == SI_KERNEL; }

double seconds_asleep() { return seconds_on(CLOCK_BOOTTIME) - seconds_on(CLOCK_MONOTONIC); }

fs::path descriptor_folder() { return "/proc/self/fd"; }

Descriptor open_nameless(const fs::path& folder, mode_t mode) {
  if (::access(descriptor_folder().c_str(), X_OK) != 0) return Descriptor();
  return Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
}

void copy_acl(const fs::path& path, const Descriptor& file) {
  constexpr const char* kAcl = "system.posix_acl_access";
  std::string acl(std::size_t{1} << 16, '\0');
  if (const ssize_t size = ::getxattr(path.c_str(), kAcl, acl.data(), acl.size()); size > 0)
    ::fsetxattr(file.get(), kAcl, acl.data(), size, 0);
}

timespec changed_at(const struct stat& file) { return file.st_ctim; }

int flush(const Descriptor& file) { return ::fsync(file.get()); }

std::string library_file(std::string_view name, std::optional<int> major) {
  return major ? fmt::format("lib{}.so.{}", name, *major) : fmt::format("lib{}.so", name);
}

std::vector<fs::path> unsearched_library_folders() { return {}; }

std::string how_to_install(std::string_view debian_package, std::string_view /*homebrew_formula*/) {
  return fmt::format("On Debian or Ubuntu: apt install {}", debian_package);
}

}  // namespace twiddle::os
