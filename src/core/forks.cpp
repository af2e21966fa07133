#include "core/forks.h"

#include <atomic>

#include <pthread.h>

#include "core/check.h"

namespace twiddle {
namespace {

constinit std::atomic<Index> starts = 0;
constinit std::atomic<bool> forked = false;

[[maybe_unused]] const int watching = pthread_atfork(nullptr, nullptr, [] { forked = starts > 0; });

}  // namespace

void start_driver(FunctionRef<void()> start) {
  require_not_forked();
  ++starts;
  try {
    start();
  } catch (...) {
    --starts;
    throw;
  }
}

bool is_forked() { return forked; }

void require_not_forked() {
  if (!forked) return;
  fail(ErrorKind::unavailable,
       "this process was forked after it opened a GPU or Apple's meters; spawn it instead");
}

}  // namespace twiddle
