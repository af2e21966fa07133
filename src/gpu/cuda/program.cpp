#include "gpu/cuda/program.h"

#include <cstring>

namespace twiddle::gpu::cuda {

CudaProgram::CudaProgram(const Context& context, const Kernel& kernel, const std::string& image)
    : Program(kernel),
      context_(context),
      threads_(kernel.group_threads),
      shared_bytes_(static_cast<int>(kernel.shared_bytes())),
      is_double_(kernel.is_double) {
  Handle module = nullptr;
  context.call("load a kernel", context.driver->cuModuleLoadData, &module, image.data());
  context.call("find a kernel", context.driver->cuModuleGetFunction, &function_, module,
               kernel.name.c_str());
  context.call("give a kernel its shared memory", context.driver->cuFuncSetAttribute, function_,
               kFunctionDynamicSharedBytes, shared_bytes_);
}

void CudaProgram::enqueue(Index groups, std::span<const Binding> arrays,
                          std::span<const Scalar> scalars, Stream stream) const {
  std::array<std::uint64_t, Arguments::kMost> words;
  std::array<void*, words.size()> parameters{};
  std::size_t count = 0;
  const auto pass = [&](auto value) {
    parameters[count] = std::memcpy(&words[count], &value, sizeof value);
    ++count;
  };
  for (const Binding& array : arrays) pass(address_of(array.origin));
  for (std::size_t i = 0; const Scalar& scalar : scalars) {
    const Type type = scalars_.at(i++).type;
    if (type == Type::real) {
      is_double_ ? pass(scalar.real) : pass(static_cast<float>(scalar.real));
    } else {
      type == Type::i64 ? pass(scalar.integer) : pass(static_cast<int>(scalar.integer));
    }
  }
  context_.call("launch a kernel", context_.driver->cuLaunchKernel, function_,
                static_cast<unsigned>(groups), 1, 1, threads_, 1, 1, shared_bytes_, stream.handle,
                parameters.data(), nullptr);
}

}  // namespace twiddle::gpu::cuda
