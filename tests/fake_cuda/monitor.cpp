#include "monitor.h"

#include "memory.h"

namespace fake_cuda {

Monitor::Monitor(std::span<const char> shared, const std::set<Address>& arrays,
                 const std::set<Address>& tables, Trace* trace)
    : shared_(shared), arrays_(arrays), tables_(tables), trace_(trace), words_(shared.size() / 4) {}

const char* Monitor::check(int thread, const char* address, int bytes, bool is_write,
                           const void* instruction) {
  if (reinterpret_cast<Address>(address) % (bytes & -bytes) != 0) return "a misaligned access";
  if (address >= shared_.data() && address + bytes <= shared_.data() + shared_.size()) {
    for (int done = 0; done < bytes; done += 4) {
      if (const char* fault =
              check_shared(thread, words_[(address + done - shared_.data()) / 4], is_write))
        return fault;
    }
    if (trace_ != nullptr)
      trace_->add(
          {instruction, phase_, thread, reinterpret_cast<Address>(address), bytes, is_write, true});
    return nullptr;
  }
  const Address on_device = reinterpret_cast<Address>(address) - memory::host_minus_device();
  const Address allocation = memory::allocation_of(on_device, bytes);
  if (!arrays_.contains(allocation)) return "an access out of bounds";
  counters.global_reads += is_write ? 0 : 1;
  if (trace_ != nullptr && !tables_.contains(allocation))
    trace_->add({instruction, phase_, thread, on_device, bytes, is_write, false});
  return nullptr;
}

const char* Monitor::check_shared(int thread, Word& word, bool is_write) const {
  if (word.write_phase == phase_ && word.writer != thread) return "a race on shared memory";
  if (is_write) {
    if (word.read_phase == phase_ && word.reader != thread) return "a race on shared memory";
    word.write_phase = phase_;
    word.writer = thread;
  } else {
    if (word.write_phase < 0) return "a read of shared memory that was never written";
    word.reader = word.read_phase == phase_ && word.reader != thread ? kSeveral : thread;
    word.read_phase = phase_;
  }
  return nullptr;
}

}  // namespace fake_cuda
