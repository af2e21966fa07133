// What differs between operating systems. os/linux.cpp and os/macos.cpp each define all of it, and
// the rest of twiddle needs only POSIX.
#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "twiddle/shape.h"

namespace twiddle::os {

enum class System { linux_kernel, macos };
System system();

// Processors and memory.

std::optional<std::string> cpu_model();
/// How many threads of this process can usefully run at once.
int allowed_cpus();
/// 0 if that is not known.
Index last_cache_bytes();

struct ArmFeatures {
  bool dotprod = false;
  bool i8mm = false;
  bool bf16 = false;
};
ArmFeatures arm_features();

/// How much more this process could hold if it had the machine to itself. If that is at least
/// `wanted`, it may come from limits that were read earlier.
Index memory_room(Index wanted);
/// Fewer faults and TLB misses for a large array, where the system grants them only on request.
void prefer_huge_pages(void* block, std::size_t bytes);

// Threads and processes.

/// Starts a detached thread with a stack as large as the main thread's. Returns whether it could.
bool start_thread(const char* name, void (*body)(void*), void* argument);
/// Empty if it is not known.
std::filesystem::path executable();
/// The environment, as `posix_spawn` takes it.
char** variables();
/// 0 if there is none.
unsigned parent_of(unsigned pid);
bool is_in_container();
/// Whether a terminal sent it, and so to the whole process group. A signal handler may ask.
bool is_from_terminal(const siginfo_t& signal);
/// How long the machine has been suspended since it booted.
double seconds_asleep();

// Files.

/// Where this process's descriptors appear, each under its number.
std::filesystem::path descriptor_folder();
/// A new file that has no name until it is linked from `descriptor_folder`, so that even a killed
/// process leaves nothing of it. There is none where the system lacks such files.
Descriptor open_nameless(const std::filesystem::path& folder, mode_t mode);
/// Gives `file` the access control list of `path`, if it has one and this user may.
void copy_acl(const std::filesystem::path& path, const Descriptor& file);
timespec changed_at(const struct stat& file);
/// Like `fsync`, but on every system the data then reaches the disk before any later write.
int flush(const Descriptor& file);

// Libraries.

/// Such as "libavformat.so.59" or "libavformat.59.dylib".
std::string library_file(std::string_view name, std::optional<int> major = std::nullopt);
/// Those that a package manager fills, but that the loader does not search.
std::vector<std::filesystem::path> unsearched_library_folders();
/// The command that installs something on this system, for a message.
std::string how_to_install(std::string_view debian_package, std::string_view homebrew_formula);

}  // namespace twiddle::os
