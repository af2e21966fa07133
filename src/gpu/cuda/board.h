// A CUDA device as a meter needs it. None of this opens a context.
#pragma once

#include <string>

namespace twiddle::gpu::cuda {

/// Those that CUDA lets this process see. Throws if the driver is missing.
int count_boards();

class Board {
 public:
  explicit Board(int index);

  /// As NVML spells them.
  std::string uuid() const;
  std::string pci_id() const;

  /// Whether this process has opened it, by any library.
  bool is_open() const;
  /// Waits for the work on all its streams.
  void finish() const;

 private:
  int device_ = 0;
};

}  // namespace twiddle::gpu::cuda
