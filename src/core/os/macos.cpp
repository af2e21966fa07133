// This is compiled against Apple's headers and linked, but has not yet run on a Mac.
#include <algorithm>
#include <array>
#include <ctime>
#include <limits>
#include <memory>
#include <thread>

#include <crt_externs.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <libproc.h>
#include <pthread.h>
#include <sys/acl.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "core/os.h"

namespace twiddle::os {
namespace {

namespace fs = std::filesystem;

template <class T>
std::optional<T> read_sysctl(const std::string& name) {
  T value{};
  std::size_t size = sizeof value;
  if (::sysctlbyname(name.c_str(), &value, &size, nullptr, 0) != 0) return std::nullopt;
  return value;
}

/// 0 if there is none. A number of 32 bits fills the low half.
Index number_named(const std::string& name) { return read_sysctl<Index>(name).value_or(0); }

std::optional<std::string> text_named(const std::string& name) {
  const auto text = read_sysctl<std::array<char, 256>>(name);
  return text ? std::optional<std::string>(text->data()) : std::nullopt;
}

}  // namespace

System system() { return System::macos; }

std::optional<std::string> cpu_model() { return text_named("machdep.cpu.brand_string"); }

/// A call waits for its slowest task, so the efficiency cores are left out.
int allowed_cpus() {
  Index cpus = std::thread::hardware_concurrency();
  for (Index level = 1; level < number_named("hw.nperflevels"); ++level) {
    if (text_named(fmt::format("hw.perflevel{}.name", level)) == "Efficiency")
      cpus -= number_named(fmt::format("hw.perflevel{}.logicalcpu", level));
  }
  return static_cast<int>(std::max<Index>(cpus, 1));
}

Index last_cache_bytes() {
  return std::max(number_named("hw.l3cachesize"), number_named("hw.perflevel0.l2cachesize"));
}

ArmFeatures arm_features() {
  return {.dotprod = number_named("hw.optional.arm.FEAT_DotProd") != 0,
          .i8mm = number_named("hw.optional.arm.FEAT_I8MM") != 0,
          .bf16 = number_named("hw.optional.arm.FEAT_BF16") != 0};
}

Index memory_room(Index /*wanted*/) {
  rusage_info_v0 usage{};
  const Index memory = number_named("hw.memsize");
  if (memory == 0 ||
      ::proc_pid_rusage(::getpid(), RUSAGE_INFO_V0, reinterpret_cast<rusage_info_t*>(&usage)) != 0)
    return std::numeric_limits<Index>::max();
  const Index swap = read_sysctl<xsw_usage>("vm.swapusage").value_or(xsw_usage{}).xsu_total;
  return std::max<Index>(memory + swap - static_cast<Index>(usage.ri_phys_footprint), 0);
}

void prefer_huge_pages(void* /*block*/, std::size_t /*bytes*/) {}

/// By default a thread has 512 KB of stack here, and only it may set its name.
bool start_thread(const char* name, void (*body)(void*), void* argument) {
  struct Start {
    const char* name;
    void (*body)(void*);
    void* argument;
  };
  const auto run = [](void* given) -> void* {
    const std::unique_ptr<Start> start(static_cast<Start*>(given));
    ::pthread_setname_np(start->name);
    start->body(start->argument);
    return nullptr;
  };
  auto* const start = new (std::nothrow) Start{name, body, argument};
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, std::size_t{8} << 20);
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const bool has_started =
      start != nullptr && ::pthread_create(&thread, &attributes, run, start) == 0;
  ::pthread_attr_destroy(&attributes);
  if (!has_started) delete start;
  return has_started;
}

fs::path executable() {
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> path{};
  ::proc_pidpath(::getpid(), path.data(), path.size());
  return path.data();
}

char** variables() { return *::_NSGetEnviron(); }

unsigned parent_of(unsigned pid) {
  proc_bsdshortinfo info{};
  ::proc_pidinfo(static_cast<int>(pid), PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info);
  return info.pbsi_ppid;
}

bool is_in_container() { return false; }

/// The kernel does not say, so a keyboard's signal counts if we are in the foreground.
bool is_from_terminal(const siginfo_t& signal) {
  const auto leads = [](int stream) { return ::tcgetpgrp(stream) == ::getpgrp(); };
  return (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT) &&
         (leads(STDIN_FILENO) || leads(STDERR_FILENO));
}

double seconds_asleep() {
  const auto now = [](clockid_t clock) { return 1e-9 * ::clock_gettime_nsec_np(clock); };
  return now(CLOCK_MONOTONIC_RAW) - now(CLOCK_UPTIME_RAW);
}

fs::path descriptor_folder() { return "/dev/fd"; }

Descriptor open_nameless(const fs::path& /*folder*/, mode_t /*mode*/) { return Descriptor(); }

void copy_acl(const fs::path& path, const Descriptor& file) {
  if (const acl_t acl = ::acl_get_file(path.c_str(), ACL_TYPE_EXTENDED)) {
    ::acl_set_fd_np(file.get(), acl, ACL_TYPE_EXTENDED);
    ::acl_free(acl);
  }
}

timespec changed_at(const struct stat& file) { return file.st_ctimespec; }

/// `fsync` lets the drive reorder writes here, but not every file system has the barrier.
int flush(const Descriptor& file) {
  return ::fcntl(file.get(), F_BARRIERFSYNC) == 0 ? 0 : ::fsync(file.get());
}

std::string library_file(std::string_view name, std::optional<int> major) {
  return major ? fmt::format("lib{}.{}.dylib", name, *major) : fmt::format("lib{}.dylib", name);
}

std::vector<fs::path> unsearched_library_folders() {
  return {"/opt/homebrew/lib", "/usr/local/lib"};
}

std::string how_to_install(std::string_view /*debian_package*/, std::string_view homebrew_formula) {
  return fmt::format("With Homebrew: brew install {}", homebrew_formula);
}

}  // namespace twiddle::os
