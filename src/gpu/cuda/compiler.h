#pragma once

#include <string>

#include "core/library.h"
#include "gpu/cuda/api.h"
#include "gpu/kernel.h"

namespace twiddle::gpu::cuda {

/// NVRTC, for one architecture, such as 90 for sm_90. It needs no GPU and no driver.
class Compiler {
 public:
  static constexpr int kOldestMajor = 12;
  static constexpr int kNewestMajor = 13;

  /// Loads the newest NVRTC that knows the architecture and that the driver runs, which is none
  /// newer than itself.
  explicit Compiler(int architecture, int driver_major = kNewestMajor);

  /// Such as "13.0".
  std::string version() const;

  /// Machine code, or PTX for a GPU that is newer than the compiler. Goes through the disk cache.
  /// `source` is the kernel's.
  std::string compile(const Kernel& kernel, const std::string& source) const;

  /// The assembler's account of registers, shared memory and spills.
  std::string report(const Kernel& kernel) const;

 private:
  struct Functions {
    Library library;
    TWIDDLE_NVRTC_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
  };
  struct Output {
    std::string image;
    std::string log;
  };

  std::vector<std::string> options() const;
  /// A kernel that spills is compiled again, with the registers of fewer groups each time.
  Output run_unspilled(const Kernel& kernel, const std::string& source) const;
  Output run(const std::string& source, const std::vector<std::string>& options) const;
  void check(Status status) const;

  Functions nvrtc_;
  std::pair<int, int> version_;
  std::string target_;  ///< Such as "sm_90".
};

}  // namespace twiddle::gpu::cuda
