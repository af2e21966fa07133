#include "gpu/cuda/compiler.h"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"
#include "core/environment.h"
#include "gpu/disk_cache.h"
#include "gpu/printer.h"

namespace twiddle::gpu::cuda {
namespace {

constexpr int kOldestInNvrtc13 = 75;

LibrarySearch nvrtc_search(int architecture, int driver_major) {
  if (driver_major < Compiler::kOldestMajor) {
    fail(ErrorKind::unavailable, "the NVIDIA driver runs CUDA {}; expected {} or later",
         driver_major, Compiler::kOldestMajor);
  }
  const bool is_old = architecture < kOldestInNvrtc13;
  const int newest_major = is_old ? 12 : driver_major;
  LibrarySearch search{
      .title = is_old ? fmt::format("NVRTC 12 for sm_{}", architecture) : "NVRTC",
      .variable = "TWIDDLE_NVRTC_LIBRARY",
      .in_packages = {},
      .elsewhere = {},
      .remedy = fmt::format("install the CUDA toolkit, or twiddle's [cuda{}] extra",
                            newest_major == 12 ? "12" : "")};
  const std::filesystem::path toolkit = environment("CUDA_HOME").value_or("/usr/local/cuda");
  for (int major = std::min(newest_major, Compiler::kNewestMajor); major >= Compiler::kOldestMajor;
       --major) {
    const std::string file = fmt::format("libnvrtc.so.{}", major);
    search.in_packages.emplace_back(fmt::format("nvidia/cu{}/lib/{}", major, file));
    search.in_packages.emplace_back("nvidia/cuda_nvrtc/lib/" + file);
    search.elsewhere.emplace_back(file);
    search.elsewhere.push_back(toolkit / "lib64" / file);
  }
  return search;
}

bool has_spills(std::string_view report) {
  return report.find("bytes spill stores") != report.npos &&
         report.find(" 0 bytes spill stores") == report.npos;
}

}  // namespace

Compiler::Compiler(int architecture, int driver_major)
    : nvrtc_{Library(nvrtc_search(architecture, driver_major))} {
  check(nvrtc_.nvrtcVersion(&version_.first, &version_.second));
  // NVRTC opens this by name, and not every wheel tells the loader where it is.
  nvrtc_.library.load_sibling("nvrtcVersion", "libnvrtc-builtins.so." + version());

  int count = 0;
  check(nvrtc_.nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtc_.nvrtcGetSupportedArchs(known.data()));
  std::erase_if(known, [&](int candidate) { return candidate > architecture; });
  if (known.empty()) {
    fail(ErrorKind::unavailable, "NVRTC {} cannot compile for sm_{}, which is too old", version(),
         architecture);
  }
  const int nearest = std::ranges::max(known);
  target_ = fmt::format("{}_{}", nearest == architecture ? "sm" : "compute", nearest);
}

std::string Compiler::version() const {
  return fmt::format("{}.{}", version_.first, version_.second);
}

std::string Compiler::compile(const Kernel& kernel, const std::string& source) const {
  const std::string key =
      fmt::format("NVRTC {} {}\n{}", version(), fmt::join(options(), " "), source);
  return cached(cache_folder(), key, [&] { return run_unspilled(kernel, source).image; });
}

std::string Compiler::report(const Kernel& kernel) const {
  return run_unspilled(kernel, print_cuda(kernel)).log;
}

std::vector<std::string> Compiler::options() const {
  // As on the CPU, each FMA is written out.
  std::vector<std::string> words = {fmt::format("--gpu-architecture={}", target_), "--fmad=false",
                                    "--ptxas-options=-v"};
  // A hit in NVRTC's own cache would come without the report that tells of spills.
  if (version_ >= std::pair(12, 9)) words.emplace_back("--no-cache");
  return words;
}

Compiler::Output Compiler::run_unspilled(const Kernel& kernel, const std::string& source) const {
  std::vector<std::string> words = options();
  Output output = run(source, words);
  words.emplace_back();
  for (int groups = kernel.handwritten.empty() ? resident_groups(kernel) : 1;
       groups > 1 && has_spills(output.log);) {
    groups = groups * 3 / 4;
    words.back() = fmt::format("-DRESIDENT_GROUPS={}", groups);
    output = run(source, words);
  }
  return output;
}

Compiler::Output Compiler::run(const std::string& source,
                               const std::vector<std::string>& options) const {
  Handle program = nullptr;
  check(nvrtc_.nvrtcCreateProgram(&program, source.c_str(), "twiddle.cu", 0, nullptr, nullptr));
  const std::unique_ptr<Handle, Status (*)(Handle*)> owner(&program, nvrtc_.nvrtcDestroyProgram);
  const auto fetch = [&](Status (*get_size)(Handle, std::size_t*), Status (*get)(Handle, char*)) {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size > 0) check(get(program, bytes.data()));
    return bytes;
  };

  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const Status status =
      nvrtc_.nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());
  Output output;
  output.log = fetch(nvrtc_.nvrtcGetProgramLogSize, nvrtc_.nvrtcGetProgramLog);
  std::erase(output.log, '\0');
  if (status != kSuccess) {
    fail(ErrorKind::device_failure, "NVRTC cannot compile a kernel: {}: {}",
         nvrtc_.nvrtcGetErrorString(status), quote(output.log));
  }
  output.image = fetch(nvrtc_.nvrtcGetCUBINSize, nvrtc_.nvrtcGetCUBIN);
  if (output.image.empty()) output.image = fetch(nvrtc_.nvrtcGetPTXSize, nvrtc_.nvrtcGetPTX);
  return output;
}

void Compiler::check(Status status) const {
  if (status != kSuccess)
    fail(ErrorKind::device_failure, "NVRTC failed: {}", nvrtc_.nvrtcGetErrorString(status));
}

}  // namespace twiddle::gpu::cuda
