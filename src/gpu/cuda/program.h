#pragma once

#include "gpu/cuda/context.h"
#include "gpu/program.h"

namespace twiddle::gpu::cuda {

class CudaProgram final : public Program {
 public:
  CudaProgram(const Context& context, const Kernel& kernel, const std::string& image);

 private:
  void enqueue(Index groups, std::span<const Binding> arrays, std::span<const Scalar> scalars,
               Stream stream) const override;

  Context context_;
  unsigned threads_;
  int shared_bytes_;
  bool is_double_;
  Handle function_ = nullptr;
};

}  // namespace twiddle::gpu::cuda
