#include "placement/calls.h"

#include <mutex>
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

}  // namespace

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
  const std::scoped_lock lock(observers().mutex);
  for (const CallObserver* observer : observers().all) observer->see_(call);
}

}  // namespace twiddle
