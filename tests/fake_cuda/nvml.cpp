// Stands in for NVML. See README.md.
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "energy/nvml_api.h"

namespace fake_nvml {

using namespace twiddle::energy::nvml;  // NOLINT(google-build-using-namespace)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FAKE_NVML_EXPORT(name, Result, parameters) \
  [[gnu::visibility("default")]] Result name parameters;
// NOLINTEND(bugprone-macro-parentheses)
extern "C" {
TWIDDLE_NVML_FUNCTIONS(FAKE_NVML_EXPORT)
}

namespace {

std::array<int, 8> boards = {0, 1, 2, 3, 4, 5, 6, 7};

std::vector<long long> numbers_in(Handle board, const char* name) {
  const char* const folder = std::getenv("FAKE_NVML");
  std::ifstream file(
      fmt::format("{}/{}.{}", folder != nullptr ? folder : "", name, *static_cast<int*>(board)));
  std::vector<long long> numbers;
  for (long long number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

template <class T>
Status read(Handle board, const char* name, T* value) {
  const std::vector<long long> numbers = numbers_in(board, name);
  if (numbers.empty()) return kNotSupported;
  if (numbers[0] < 0) return static_cast<Status>(-numbers[0]);
  *value = static_cast<T>(numbers[0]);
  return kSuccess;
}

}  // namespace

Status nvmlInit_v2() { return kSuccess; }
const char* nvmlErrorString(Status status) {
  return status == kNotSupported ? "Not Supported" : "Another Error";
}

Status nvmlDeviceGetHandleByUUID(const char* uuid, Handle* handle) {
  for (int& board : boards) {
    const std::string digits(12, static_cast<char>('0' + board));
    // Under MIG, CUDA gives the instance's UUID, which no board has.
    if (uuid != fmt::format("GPU-{0:.8}-{0:.4}-{0:.4}-{0:.4}-{0}", digits) ||
        !numbers_in(&board, "mig").empty())
      continue;
    *handle = &board;
    return kSuccess;
  }
  return kNotFound;
}

Status nvmlDeviceGetHandleByPciBusId_v2(const char* id, Handle* handle) {
  for (int& board : boards) {
    if (id != fmt::format("0000:{:02X}:00.0", board)) continue;
    *handle = &board;
    return kSuccess;
  }
  return kNotFound;
}

Status nvmlDeviceGetMigMode(Handle board, unsigned* mode, unsigned* pending) {
  *pending = 0;
  return read(board, "mig", mode);
}

Status nvmlDeviceGetPowerUsage(Handle board, unsigned* milliwatts) {
  return read(board, "milliwatts", milliwatts);
}

Status nvmlDeviceGetTotalEnergyConsumption(Handle board, unsigned long long* millijoules) {
  return read(board, "millijoules", millijoules);
}

Status nvmlDeviceGetGraphicsRunningProcesses_v2(Handle /*board*/, unsigned* count,
                                                void* /*processes*/) {
  *count = 0;
  return kSuccess;
}

Status nvmlDeviceGetComputeRunningProcesses_v2(Handle board, unsigned* count, void* processes) {
  const std::vector<long long> pids = numbers_in(board, "processes");
  if (!pids.empty() && pids[0] < 0) return static_cast<Status>(-pids[0]);
  if (std::exchange(*count, pids.size()) < pids.size()) return kInsufficientSize;
  for (std::size_t i = 0; i < pids.size(); ++i)
    static_cast<Process*>(processes)[i] = {static_cast<unsigned>(pids[i]), 0, 0, 0};
  return kSuccess;
}

}  // namespace fake_nvml
