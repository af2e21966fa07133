#include "core/forks.h"

#include <atomic>

#include <pthread.h>

#include "core/check.h"

namespace twiddle {
namespace {

std::atomic<bool> forked{false};

}  // namespace

void watch_for_forks() {
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool is_forked() { return forked; }

void require_not_forked() {
  if (!forked) return;
  fail(ErrorKind::unavailable, "this process was forked after it opened a GPU; spawn it instead");
}

}  // namespace twiddle
