#include "core/parallel.h"

#include <atomic>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>

#include <pthread.h>

#include "core/mutex.h"
#include "core/os.h"

namespace twiddle {
namespace {

/// Waking a sleeping thread costs tens of microseconds, so a thread polls for about that long
/// before it sleeps.
template <class Predicate>
void poll_briefly(const Predicate& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!done() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

std::fenv_t float_environment() {
  std::fenv_t environment;
  std::fegetenv(&environment);
  return environment;
}

/// One `parallel_for`. It lives on its caller's stack.
struct Job {
  FunctionRef<void(Index, int)> body;
  Index tasks;
  int slots;
  /// Helpers round, and flush subnormals, as the caller does.
  std::fenv_t rounding = float_environment();
  std::atomic<Index> next_task{0};
  std::atomic<int> helpers_inside{0};
  std::atomic_flag failed{};
  std::exception_ptr error{};
  int slots_taken = 1;  // Guarded by the pool's mutex, as is `next_open`.
  Job* next_open = nullptr;

  void work(int slot) noexcept {
    try {
      for (Index task = next_task++; task < tasks; task = next_task++) body(task, slot);
    } catch (...) {
      next_task = tasks;
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }
};

/// Workers that help with whichever jobs have a free slot. A job never waits for a worker that
/// has not joined it, so it finishes even if none does.
class Pool {
 public:
  void run(Job& job) {
    {
      const std::scoped_lock lock(mutex_);
      grow_to(job.slots - 1);
      job.next_open = open_jobs_;
      open_jobs_ = &job;
    }
    for (int slot = 1; slot < job.slots; ++slot) job_opened_.notify_one();
    job.work(0);
    {
      const std::scoped_lock lock(mutex_);
      close(job);
    }
    const auto helpers_left = [&] { return job.helpers_inside == 0; };
    poll_briefly(helpers_left);
    std::unique_lock lock(mutex_);
    helper_left_.wait(lock, helpers_left);
  }

 private:
  void grow_to(int workers) {
    if (workers_ >= workers) return;
    // Workers inherit a full mask, so that the program's own threads receive its signals.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const auto serve = [](void* pool) { static_cast<Pool*>(pool)->serve(); };
    while (workers_ < workers && os::start_thread("twiddle", serve, this))
      ++workers_;  // Fewer will do.
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  void close(const Job& job) {
    if (open_jobs_ == &job) open_jobs_ = job.next_open;
    for (Job* open = open_jobs_; open != nullptr; open = open->next_open) {
      if (open->next_open == &job) open->next_open = job.next_open;
    }
  }

  [[noreturn]] void serve() {
    const auto has_work = [this] { return open_jobs_ != nullptr; };
    while (true) {
      poll_briefly(has_work);
      std::unique_lock lock(mutex_);
      job_opened_.wait(lock, has_work);
      Job& job = *open_jobs_;
      const int slot = job.slots_taken++;
      if (job.slots_taken == job.slots) close(job);
      ++job.helpers_inside;
      lock.unlock();

      std::fesetenv(&job.rounding);
      job.work(slot);

      lock.lock();
      if (--job.helpers_inside == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::atomic<Job*> open_jobs_{nullptr};  // Written under the mutex; polled without it.
  int workers_ = 0;
};

/// A pool is never destroyed, since its workers outlive `main`. A forked child has none of those
/// workers and may inherit a held mutex, so it builds a new pool over the old one.
Pool& pool() {
  return *once([] { return new Pool; });
}

[[maybe_unused]] const int pool_renewal =
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&pool()); });

}  // namespace

void parallel_for(Index tasks, int threads, FunctionRef<void(Index, int)> body) {
  const int slots = static_cast<int>(std::min<Index>(tasks, threads));
  if (slots <= 1) {
    for (Index task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  Job job{.body = body, .tasks = tasks, .slots = slots};
  pool().run(job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace twiddle
