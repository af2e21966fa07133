#include "gpu/cuda/compiler.h"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/check.h"
#include "core/environment.h"
#include "gpu/disk_cache.h"

namespace twiddle::gpu::cuda {
namespace {

LibrarySearch nvrtc_search(int newest_major) {
  if (newest_major < Compiler::kOldestMajor) {
    fail(ErrorKind::unavailable, "the NVIDIA driver runs CUDA {}; expected {} or later",
         newest_major, Compiler::kOldestMajor);
  }
  LibrarySearch search{
      .title = "NVRTC",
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

Compiler::Compiler(int newest_major) : nvrtc_{Library(nvrtc_search(newest_major))} {
  // NVRTC opens this by name, and not every wheel tells the loader where it is.
  nvrtc_.library.load_sibling("nvrtcVersion", "libnvrtc-builtins.so." + version());
}

std::string Compiler::version() const {
  int major = 0;
  int minor = 0;
  check(nvrtc_.nvrtcVersion(&major, &minor));
  return fmt::format("{}.{}", major, minor);
}

std::string Compiler::compile(const std::string& source, int architecture) const {
  const std::vector<std::string> options = options_for(architecture);
  const std::string key =
      fmt::format("NVRTC {} {}\n{}", version(), fmt::join(options, " "), source);
  return cached(cache_folder(), key, [&] { return run_unspilled(source, options).image; });
}

std::string Compiler::report(const std::string& source, int architecture) const {
  return run_unspilled(source, options_for(architecture)).log;
}

std::vector<std::string> Compiler::options_for(int architecture) const {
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
  // As on the CPU, each FMA is written out.
  return {
      fmt::format("--gpu-architecture={}_{}", nearest == architecture ? "sm" : "compute", nearest),
      "--fmad=false", "--ptxas-options=-v"};
}

Compiler::Output Compiler::run_unspilled(const std::string& source,
                                         std::vector<std::string> options) const {
  Output output = run(source, options);
  if (!has_spills(output.log)) return output;
  options.emplace_back("-DRESIDENT_GROUPS=1");
  return run(source, options);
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
