#include <atomic>

#include "core/check.h"
#include "core/environment.h"
#include "core/mutex.h"
#include "core/os.h"
#include "core/parallel.h"
#include "core/text.h"
#include "twiddle/run.h"

namespace twiddle {
namespace {

std::atomic<int> chosen_threads{0};

int threads_from_environment() {
  if (const auto text = environment("TWIDDLE_THREADS")) {
    const int threads = parse_integer<int>(*text).value_or(0);
    if (threads < 1 || threads > kMaxThreads) {
      reject("TWIDDLE_THREADS is {}; expected 1 to {}", quote(*text), kMaxThreads);
    }
    return threads;
  }
  // OpenMP lists a count for each level of nesting. A bad value is not ours to refuse.
  if (const auto text = environment("OMP_NUM_THREADS")) {
    const int threads = parse_integer<int>(split(*text, ',')[0]).value_or(0);
    if (threads > 0) return std::min(threads, kMaxThreads);
  }
  return std::min(os::allowed_cpus(), kMaxThreads);
}

void require_thread_option(int threads) {
  require(threads >= 0 && threads <= kMaxThreads,
          "threads is {}; expected 1 to {}, or 0 for the default", threads, kMaxThreads);
}

}  // namespace

void set_threads(int threads) {
  require_thread_option(threads);
  chosen_threads = threads;
}

int get_threads() {
  if (const int threads = chosen_threads; threads > 0) return threads;
  return once([] { return threads_from_environment(); });
}

int resolve_threads(int threads) {
  require_thread_option(threads);
  return threads > 0 ? threads : get_threads();
}

}  // namespace twiddle
