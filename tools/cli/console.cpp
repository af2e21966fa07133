#include "console.h"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>
#include <unistd.h>

#include "core/atomic_file.h"
#include "core/mutex.h"

namespace twiddle::cli {
namespace {

constinit Mutex console;
Index percent_showing = -1;

void erase_bar() {
  if (std::exchange(percent_showing, -1) >= 0) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void print(std::string_view text) {
  const std::scoped_lock lock(console);
  erase_bar();
  AtomicFile("-").write(text);
}

void tell(std::string message) {
  const std::scoped_lock lock(console);
  erase_bar();
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "twiddle: %s\n", message.c_str());
}

Progress::Progress() : is_shown_(::isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() { erase_bar(); }

void Progress::operator()(Index done, Index total) const {
  if (total < 2 || !is_shown_) return;
  constexpr Index kWidth = 30;
  const std::scoped_lock lock(console);
  if (std::exchange(percent_showing, 100 * done / total) == 100 * done / total) return;
  const std::string filled(done * kWidth / total, '#');
  std::fputs(fmt::format("\r[{:<{}}] {}%", filled, kWidth, percent_showing).c_str(), stderr);
}

}  // namespace twiddle::cli
