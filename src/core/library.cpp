#include "core/library.h"

#include <algorithm>
#include <chrono>

#include <dlfcn.h>
#include <pthread.h>

#include "core/check.h"
#include "core/environment.h"
#include "core/mutex.h"
#include "core/os.h"

namespace twiddle {
namespace {

namespace fs = std::filesystem;

constinit Guarded<std::vector<fs::path>> added_folders;

/// A child that is forked during a load keeps half a library for good, so a fork waits for one. It
/// gives up in the end, since the library's own start-up may be waiting for the fork.
std::timed_mutex loading;
constinit thread_local bool holds_loading = false;

/// By the system's clock, since GCC 12's ThreadSanitizer cannot see a wait by the steady one.
void hold_loading() {
  holds_loading =
      loading.try_lock_until(std::chrono::system_clock::now() + std::chrono::seconds(5));
}

[[maybe_unused]] const int loading_handlers = pthread_atfork(
    hold_loading, [] { holds_loading ? loading.unlock() : void(); },
    [] { new (&loading) std::timed_mutex; });

std::vector<fs::path> package_folders() {
  std::vector<fs::path> folders = added_folders.with([](const auto& added) { return added; });
  const fs::path prefix = os::executable().parent_path().parent_path();
  if (prefix.empty()) return folders;
  // A repaired wheel keeps the command in a folder among the packages.
  if (prefix.filename().native().ends_with("-packages")) folders.push_back(prefix);
  std::error_code absent;
  for (const fs::path& python : fs::directory_iterator(prefix / "lib", absent)) {
    if (!python.filename().native().starts_with("python3")) continue;
    folders.push_back(python / "site-packages");
    folders.push_back(python / "dist-packages");
  }
  return folders;
}

}  // namespace

Library::Library(const LibrarySearch& search) : title_(search.title) {
  std::string obstacle;  // To loading a file that is there.
  const auto load = [&](const fs::path& file) {
    const std::scoped_lock lock(loading);
    handle_ = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (std::error_code absent;
        handle_ == nullptr && file.is_absolute() && fs::exists(file, absent))
      obstacle = ::dlerror();
    return handle_ != nullptr;
  };
  if (const auto named = environment(search.variable)) {
    if (load(*named)) return;
    fail(ErrorKind::unavailable, "{} was not found: {} gives {}", title_, search.variable,
         quote(obstacle.empty() ? ::dlerror() : obstacle));
  }
  for (const fs::path& folder : package_folders()) {
    for (const fs::path& file : search.in_packages) {
      if (load(folder / file)) return;
    }
  }
  if (std::ranges::any_of(search.elsewhere, load)) return;
  for (const fs::path& folder : os::unsearched_library_folders()) {
    if (load(folder / search.elsewhere.at(0))) return;
  }
  if (!obstacle.empty()) fail(ErrorKind::unavailable, "{} cannot be loaded: {}", title_, obstacle);
  fail(ErrorKind::unavailable, "{} ({}) was not found; {}", title_, search.elsewhere.at(0).native(),
       search.remedy);
}

void* Library::symbol(const char* name) const {
  void* const address = ::dlsym(handle_, name);
  if (address == nullptr)
    fail(ErrorKind::unavailable, "{} lacks {}; it may be too old", title_, name);
  return address;
}

void Library::load_sibling(const char* any_symbol, const std::string& file) const {
  if (Dl_info found{}; ::dladdr(symbol(any_symbol), &found) != 0) {
    ::dlopen(fs::path(found.dli_fname).replace_filename(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  }
}

void add_package_folder(const fs::path& folder) {
  added_folders.with([&](auto& added) { added.push_back(folder); });
}

}  // namespace twiddle
