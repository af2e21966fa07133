// A block's threads, as fibers that take turns from one barrier to the next.
#include "block.h"

#include <fmt/core.h>
#include <ucontext.h>

#include "memory.h"
#include "monitor.h"

namespace cuda_double {
namespace {

constexpr std::size_t kStackBytes = std::size_t{128} << 10;
constexpr std::size_t kMostThreads = 1024;

struct Fiber {
  ucontext_t context;
  bool is_finished = false;
};

class Block {
 public:
  Block(KernelHooks& kernel, unsigned threads, void** parameters, Monitor& monitor)
      : kernel_(kernel), parameters_(parameters), monitor_(monitor), fibers_(threads) {}

  void run() {
    running = this;
    kernel_.barrier = [] { running->yield(); };
    kernel_.access = access;
    for (std::size_t thread = 0; thread < fibers_.size(); ++thread) start(thread);
    for (std::size_t finished = 0; finished < fibers_.size(); monitor_.pass_barrier()) {
      if (finished > 0) throw Fault(kLaunchFailed, "only some threads reach a barrier");
      for (kernel_.thread.x = 0; kernel_.thread.x < fibers_.size(); ++kernel_.thread.x) {
        swapcontext(&scheduler_, &current().context);
        if (fault_ != nullptr) {
          throw Fault(kLaunchFailed, fmt::format("{} in block {}, thread {}", fault_,
                                                 kernel_.block.x, kernel_.thread.x));
        }
        finished += current().is_finished ? 1 : 0;
      }
    }
  }

 private:
  static inline Block* running = nullptr;

  static char* stack_of(std::size_t thread) {
    static char* const stacks = new char[kMostThreads * kStackBytes];
    return stacks + thread * kStackBytes;
  }

  static void access(const void* address, int bytes, bool is_write, const void* instruction) {
    const unsigned thread = running->kernel_.thread.x;
    const auto* const byte = static_cast<const char*>(address);
    if (byte >= stack_of(thread) && byte < stack_of(thread + 1)) return;
    running->fault_ =
        running->monitor_.check(static_cast<int>(thread), byte, bytes, is_write, instruction);
    if (running->fault_ != nullptr) running->yield();  // For good.
  }

  void start(std::size_t thread) {
    ucontext_t& context = fibers_[thread].context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = stack_of(thread), .ss_flags = 0, .ss_size = kStackBytes};
    context.uc_link = &scheduler_;
    void (*const body)() = [] {
      running->kernel_.run(running->parameters_);
      running->current().is_finished = true;
    };
    makecontext(&context, body, 0);
  }

  Fiber& current() { return fibers_[kernel_.thread.x]; }
  void yield() { swapcontext(&current().context, &scheduler_); }

  KernelHooks& kernel_;
  void** parameters_;
  Monitor& monitor_;
  std::vector<Fiber> fibers_;
  ucontext_t scheduler_{};
  const char* fault_ = nullptr;
};

}  // namespace

void run_grid(KernelHooks& kernel, unsigned blocks, unsigned threads,
              std::vector<Address> parameters) {
  std::vector<void*> pointers;
  std::set<Address> arrays;
  std::set<Address> traced;
  for (Address& parameter : parameters) {
    const char kind = kernel.parameters[pointers.size()];
    pointers.push_back(&parameter);
    const Address allocation = kind == 'i' ? 0 : memory::allocation_of(parameter, 0);
    if (allocation == 0) continue;
    arrays.insert(allocation);
    if (kind == 'p' && counters.traces_sectors != 0) traced.insert(allocation);
  }
  kernel.host_minus_device = memory::host_minus_device();
  // Backwards, so that a kernel which relies on the order of its blocks goes wrong.
  for (kernel.block.x = blocks; kernel.block.x-- > 0;) {
    Monitor monitor({kernel.shared_begin, kernel.shared_end}, arrays, traced);
    Block(kernel, threads, pointers.data(), monitor).run();
  }
}

}  // namespace cuda_double
