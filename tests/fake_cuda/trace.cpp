#include "trace.h"

#include <algorithm>
#include <array>
#include <set>

namespace fake_cuda {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kBanks = 32;

}  // namespace

void Trace::add(const Access& access) {
  const int run = runs_[{access.instruction, access.phase, access.thread}]++;
  requests_[{access.instruction, access.phase, access.thread / 32, run}].push_back(access);
}

void Trace::end_block() {
  for (const auto& [key, request] : requests_)
    request[0].is_shared ? count_turns(request) : count_sectors(request);
  runs_.clear();
  requests_.clear();
  ++launch_.blocks;
}

FakeCudaLaunch Trace::result() const {
  FakeCudaLaunch launch = launch_;
  launch.global_bytes = kSectorBytes * (std::ssize(read_) + std::ssize(written_));
  return launch;
}

void Trace::count_sectors(const std::vector<Access>& request) {
  std::set<Address> words;
  std::set<Address> sectors;
  for (const Access& access : request) {
    for (int done = 0; done < access.bytes; done += 4) {
      words.insert((access.address + done) / 4);
      sectors.insert((access.address + done) / kSectorBytes);
    }
  }
  launch_.requested_bytes += 4 * std::ssize(words);
  launch_.sector_bytes += kSectorBytes * std::ssize(sectors);
  (request[0].is_write ? written_ : read_).insert(sectors.begin(), sectors.end());
}

/// The lanes go 128 bytes' worth at a time, and each bank gives one word in a turn.
void Trace::count_turns(const std::vector<Access>& request) {
  const int lanes = 4 * kBanks / std::max(request[0].bytes, 4);
  std::map<int, std::set<Address>> words_of_lanes;
  for (const Access& access : request) {
    for (int done = 0; done < access.bytes; done += 4)
      words_of_lanes[access.thread / lanes].insert((access.address + done) / 4);
  }
  for (const auto& [first, words] : words_of_lanes) {
    std::array<int, kBanks> turns{};
    for (const Address word : words) ++turns.at(word % kBanks);
    ++launch_.shared_accesses;
    launch_.bank_conflicts += std::ranges::max(turns) - 1;
  }
}

}  // namespace fake_cuda
