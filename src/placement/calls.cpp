#include "placement/calls.h"

#include <mutex>
#include <utility>
#include <vector>

#include <pthread.h>

#include "core/stopwatch.h"
#include "core/thread_count.h"

namespace twiddle {
namespace {

struct Observers {
  std::mutex mutex;
  std::vector<const CallObserver*> all;
};

/// Never destroyed, since a ledger may be closed during exit.
Observers& observers() {
  static Observers& instance = *[] {
    const auto unlock = [] { observers().mutex.unlock(); };
    pthread_atfork([] { observers().mutex.lock(); }, unlock, unlock);
    return new Observers;
  }();
  return instance;
}

thread_local const PrivateCalls* innermost = nullptr;

}  // namespace

PrivateCalls::PrivateCalls(std::function<void(const Call&)> see)
    : see_(std::move(see)), outer_(std::exchange(innermost, this)) {
  if (see_) ++CallObserver::count;
}

PrivateCalls::~PrivateCalls() {
  if (see_) --CallObserver::count;
  innermost = outer_;
}

bool CallObserver::is_unseen() { return innermost != nullptr && !innermost->see_; }

CallObserver::CallObserver(std::function<void(const Call&)> see) : see_(std::move(see)) {
  const std::scoped_lock lock(observers().mutex);
  observers().all.push_back(this);
  ++count;
}

CallObserver::~CallObserver() {
  const std::scoped_lock lock(observers().mutex);
  std::erase(observers().all, this);
  --count;
}

void CallObserver::run(Call call, Stream stream, FunctionRef<void()> work) {
  synchronize(call.device, stream);
  const Stopwatch stopwatch;
  work();
  synchronize(call.device, stream);
  call.seconds = stopwatch.ms() / 1e3;
  call.threads = resolve_threads(call.threads);
  if (innermost != nullptr) return innermost->see_(call);
  const std::scoped_lock lock(observers().mutex);
  for (const CallObserver* observer : observers().all) observer->see_(call);
}

}  // namespace twiddle
