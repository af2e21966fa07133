// A block's threads, as fibers that take turns from one barrier, or warp instruction, to the next.
#include "block.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <optional>

#include <fmt/format.h>

#include "fiber.h"
#include "memory.h"
#include "monitor.h"
#include "tensor_cores.h"
#include "twiddle/half.h"

namespace fake_cuda {
namespace {

constexpr std::size_t kMostThreads = 1024;
constexpr int kCopyBytes = 16;

/// Why a thread is not running.
enum class Stop { barrier, shuffle, load, transposed_load, f16_product, bf16_product, finished };

struct Copy {
  void* to;
  std::array<char, kCopyBytes> bytes;
  int group;
};

struct Thread {
  Stop stop = Stop::barrier;
  LaneOperands operands{};
  std::list<Copy> copies;  ///< Those that have yet to land.
  int groups = 0;
};

class Block {
 public:
  Block(KernelHooks& kernel, unsigned threads, void** parameters, Monitor& monitor)
      : kernel_(kernel), parameters_(parameters), monitor_(monitor), threads_(threads) {
    running = this;
    kernel.barrier = [] { running->stop(Stop::barrier); };
    kernel.access = access;
    kernel.widen_f16 = [](unsigned short bits) {
      return static_cast<float>(std::bit_cast<twiddle::Float16>(bits));
    };
    kernel.narrow_f16 = [](float value) { return twiddle::Float16(value).bits; };
    kernel.copy_async = copy_async;
    kernel.commit_copies = [] { ++running->current().groups; };
    kernel.wait_for_copies = wait_for_copies;
    kernel.shuffle_xor = [](float* value, const int* lanes) {
      running->stop(Stop::shuffle, {value, lanes, nullptr});
    };
    kernel.load_matrices = [](unsigned* to, const void* row, bool transposes) {
      access(row, kCopyBytes, false, nullptr);
      running->stop(transposes ? Stop::transposed_load : Stop::load, {to, row, nullptr});
    };
    kernel.multiply_matrices = [](float* sums, const unsigned* a, const unsigned* b,
                                  bool is_bfloat16) {
      running->stop(is_bfloat16 ? Stop::bf16_product : Stop::f16_product, {sums, a, b});
    };
  }

  void run() {
    for (;; monitor_.pass_barrier()) {
      for (std::size_t first = 0; first < threads_.size(); first += kLanes) run_warp(first);
      const auto finished = std::ranges::count(threads_, Stop::finished, &Thread::stop);
      if (finished == std::ssize(threads_)) return;
      if (finished > 0) abandon("only some threads reach a barrier");
    }
  }

 private:
  static inline Block* running = nullptr;

  static Fiber& fiber_of(std::size_t thread) {
    static Fiber* const fibers = new Fiber[kMostThreads];
    return fibers[thread];
  }

  [[noreturn]] static void run_threads() {
    for (;;) {
      running->kernel_.run(running->parameters_);
      running->stop(Stop::finished);
    }
  }

  /// Until each of its threads is at a barrier, or finished.
  void run_warp(std::size_t first) {
    const std::span warp =
        std::span(threads_).subspan(first, std::min<std::size_t>(kLanes, threads_.size() - first));
    const auto is_collective = [](Stop stop) {
      return stop != Stop::barrier && stop != Stop::finished;
    };
    for (;;) {
      for (kernel_.thread.x = first; kernel_.thread.x < first + warp.size(); ++kernel_.thread.x) {
        fiber_of(kernel_.thread.x).resume(run_threads);
        if (fault_ != nullptr)
          abandon(
              fmt::format("{} in block {}, thread {}", fault_, kernel_.block.x, kernel_.thread.x));
      }
      if (std::ranges::none_of(warp, is_collective, &Thread::stop)) return;
      const Stop stop = warp[0].stop;
      if (std::ranges::count(warp, stop, &Thread::stop) != kLanes)
        abandon("only some lanes reach a warp's instruction");
      WarpOperands operands;
      std::ranges::transform(warp, operands.begin(), &Thread::operands);
      if (stop == Stop::shuffle) {
        shuffle_xor(operands);
      } else if (stop == Stop::load || stop == Stop::transposed_load) {
        load_matrices(operands, stop == Stop::transposed_load);
      } else {
        multiply_matrices(operands, stop == Stop::bf16_product);
      }
    }
  }

  static void shuffle_xor(const WarpOperands& lanes) {
    std::array<float, kLanes> values{};
    for (int lane = 0; lane < kLanes; ++lane)
      values.at(lane) = *static_cast<float*>(lanes.at(lane).results);
    for (int lane = 0; const auto& [value, mask, unused] : lanes)
      *static_cast<float*>(value) = values.at(lane++ ^ *static_cast<const int*>(mask));
  }

  [[noreturn]] void abandon(const std::string& reason) const {
    for (std::size_t thread = 0; thread < threads_.size(); ++thread) fiber_of(thread).reset();
    throw Fault(kLaunchFailed, reason);
  }

  static void access(const void* address, int bytes, bool is_write, const void* instruction) {
    const unsigned thread = running->kernel_.thread.x;
    if (fiber_of(thread).owns(address)) return;
    running->fault_ = running->monitor_.check(
        static_cast<int>(thread), static_cast<const char*>(address), bytes, is_write, instruction);
    if (running->fault_ != nullptr) running->stop(Stop::finished);  // For good.
  }

  /// The target holds NaN until the copy is waited for.
  static void copy_async(void* to, const void* from, int bytes, const void* instruction) {
    if (reinterpret_cast<Address>(from) % kCopyBytes != 0)
      access(from, kCopyBytes, false, instruction);
    if (bytes > 0) access(from, bytes, false, instruction);
    access(to, kCopyBytes, true, instruction);
    Thread& thread = running->current();
    std::memcpy(thread.copies.emplace_back(Copy{to, {}, thread.groups}).bytes.data(), from, bytes);
    std::memset(to, 0xFF, kCopyBytes);
  }

  static void wait_for_copies(int pending) {
    Thread& thread = running->current();
    for (; !thread.copies.empty() && thread.copies.front().group < thread.groups - pending;
         thread.copies.pop_front()) {
      access(thread.copies.front().to, kCopyBytes, true, nullptr);
      std::memcpy(thread.copies.front().to, thread.copies.front().bytes.data(), kCopyBytes);
    }
  }

  Thread& current() { return threads_[kernel_.thread.x]; }

  void stop(Stop why, LaneOperands operands = {}) {
    current().stop = why;
    current().operands = operands;
    fiber_of(kernel_.thread.x).yield();
  }

  KernelHooks& kernel_;
  void** parameters_;
  Monitor& monitor_;
  std::vector<Thread> threads_;
  const char* fault_ = nullptr;
};

}  // namespace

void run_grid(KernelHooks& kernel, unsigned blocks, unsigned threads, unsigned dynamic_bytes,
              std::vector<Address> parameters) {
  std::vector<void*> pointers;
  std::set<Address> arrays;
  std::set<Address> tables;
  for (Address& parameter : parameters) {
    const char kind = kernel.parameters[pointers.size()];
    pointers.push_back(&parameter);
    const Address allocation = kind == 'p' || kind == 't' ? memory::allocation_of(parameter, 0) : 0;
    if (allocation == 0) continue;
    arrays.insert(allocation);
    if (kind == 't') tables.insert(allocation);
  }
  alignas(1024) static std::array<char, 256 << 10> dynamic_shared;
  kernel.dynamic_shared = dynamic_shared.data();
  kernel.host_minus_device = memory::host_minus_device();
  const std::span<const char> shared = dynamic_bytes > 0
                                           ? std::span(kernel.dynamic_shared, dynamic_bytes)
                                           : std::span(kernel.shared_begin, kernel.shared_end);
  const bool reports = std::getenv("FAKE_CUDA_REPORT") != nullptr;
  std::optional<Trace> trace;
  if (reports || counters.traces != 0) trace.emplace(kernel.name);
  // Backwards, so that a kernel which relies on the order of its blocks goes wrong.
  for (kernel.block.x = blocks; kernel.block.x-- > 0;) {
    Monitor monitor(shared, arrays, tables, trace ? &*trace : nullptr);
    Block(kernel, threads, pointers.data(), monitor).run();
    if (trace) trace->end_block();
  }
  if (!trace) return;
  const FakeCudaLaunch& launch = traced_launches.emplace_back(trace->result());
  if (!reports) return;
  fmt::print(stderr,
             "{}: {} blocks; {} global bytes; warps ask for {} in sectors of {}; {} shared "
             "accesses and {} bank conflicts\n",
             launch.kernel, launch.blocks, launch.global_bytes, launch.requested_bytes,
             launch.sector_bytes, launch.shared_accesses, launch.bank_conflicts);
}

}  // namespace fake_cuda
