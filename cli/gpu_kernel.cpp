// `twiddle info --kernel`.
#include "audio/gpu/kernels.h"
#include "audio/recipe.h"
#include "commands.h"
#include "console.h"
#include "fft/gpu/kernels.h"
#include "gpu/cuda/compiler.h"
#include "gpu/printer.h"

namespace twiddle::cli {
namespace {

gpu::Kernel make_kernel(std::string_view name, Index n_fft, const gpu::Limits& limits) try {
  fft::require_gpu_length(n_fft, "a GPU");
  if (name == "whole-clip") return audio::make_whole_clip_kernel();
  if (name == "mel") {
    const audio::Recipe recipe{.n_fft = n_fft};
    audio::validate(recipe);
    return audio::make_log_mel_kernel(recipe, limits);
  }
  const auto direction = name.starts_with('i') ? fft::Direction::inverse : fft::Direction::forward;
  return fft::make_fft_kernel(n_fft, name.ends_with("rfft"), direction, limits);
} catch (const Error& error) {
  throw UsageError(error.what());
}

}  // namespace

std::vector<std::string> gpu_kernel_names() {
  return {"fft", "ifft", "rfft", "irfft", "mel", "whole-clip"};
}

int show_gpu_kernel(const InfoOptions& options) {
  if (options.language == "wgsl") {
    print(gpu::print_wgsl(make_kernel(*options.kernel, options.n_fft, gpu::kLeastWebGpuLimits)));
    return 0;
  }
  const std::string source =
      gpu::print_cuda(make_kernel(*options.kernel, options.n_fft, gpu::kCudaLimits));
  print(options.architecture ? gpu::cuda::Compiler().report(source, *options.architecture)
                             : source);
  return 0;
}

}  // namespace twiddle::cli
