// `twiddle info --kernel`.
#include <map>

#include <fmt/format.h>

#include "commands.h"
#include "console.h"
#include "core/check.h"
#include "gpu/box.h"
#include "gpu/cuda/compiler.h"
#include "gpu/printer.h"
#include "op/operation.h"

namespace twiddle::cli {
namespace {

auto gpu_jobs() {
  std::map<std::string_view, op::Kernels (*)(const op::KernelRequest&)> jobs;
  for (const op::Operation& operation : op::operations())
    jobs.insert(operation.gpu_jobs.begin(), operation.gpu_jobs.end());
  return jobs;
}

op::Kernels make_kernels(const InfoOptions& options, DeviceKind language) try {
  require(!options.is_double || language == DeviceKind::cuda, "WGSL has no double precision");
  require_in_range("--n-fft", options.n_fft, 1, gpu::kMostItems);
  return gpu_jobs().at(options.kernel.value())({language, options.n_fft, options.is_double,
                                                options.is_strided,
                                                options.architecture.value_or(90)});
} catch (const Error& error) {
  throw UsageError(error.what());
}

/// The assembler's report, and what follows from it.
std::string report(const gpu::Kernel& kernel, int architecture) {
  std::string log = gpu::cuda::Compiler(architecture).report(kernel);
  const auto count_of = [&](const char* what) {
    const std::size_t end = log.find(what);
    return end == std::string::npos ? 0 : std::stoi(log.substr(log.rfind(' ', end - 1)));
  };
  const int registers = count_of(" registers");
  if (registers == 0) return log;  // This NVRTC makes only PTX for the architecture.
  const int static_bytes = count_of(" bytes smem");
  const auto [groups, warps, most_warps] =
      gpu::cuda::occupancy(kernel, registers, static_bytes, architecture);
  return fmt::format(
      "{}{}: {} threads, {} registers and {} bytes of shared memory; {} to a multiprocessor, for "
      "an occupancy of {}%\n",
      log, kernel.name, kernel.group_threads, registers, kernel.shared_bytes() + static_bytes,
      groups, 100 * warps / most_warps);
}

}  // namespace

std::vector<std::string> gpu_kernel_names() {
  std::vector<std::string> names;
  for (const auto& [name, make] : gpu_jobs()) names.emplace_back(name);
  return names;
}

int show_gpu_kernel(const InfoOptions& options) {
  const bool is_wgsl = options.language == "wgsl";
  for (const gpu::Kernel& kernel :
       make_kernels(options, is_wgsl ? DeviceKind::webgpu : DeviceKind::cuda)) {
    print(options.architecture ? report(kernel, *options.architecture)
          : is_wgsl            ? gpu::print_wgsl(kernel)
                               : gpu::print_cuda(kernel));
  }
  return 0;
}

}  // namespace twiddle::cli
