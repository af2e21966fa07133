// What a caller fuses into a transform on a GPU.
#pragma once

#include <functional>
#include <memory>

#include "fft/gpu/group_transform.h"

namespace twiddle::fft {

/// Where a transform's points come from, and where its bins go. Making one declares its arrays and
/// scalars in the kernel that is being recorded.
class Callbacks {
 public:
  virtual ~Callbacks() = default;

  /// All of a line's loads come before any of its stores.
  virtual Point load(gpu::Int line, gpu::Int j) const = 0;
  virtual void store(gpu::Int line, gpu::Int k, const Point& bin) const = 0;
};

/// One use of a forward transform.
struct Use {
  /// What a callback touches for each point, which decides whether lines go through shared memory.
  struct Access {
    int reals = 2;
    bool starts_on_sectors = true;
    bool is_shared = false;
  };

  std::string name;
  std::function<std::unique_ptr<Callbacks>()> connect;
  Access loads = {};
  Access stores = {};
  /// For paired points: stores bins 0 to `length` of the real signal.
  bool untangles = false;
};

}  // namespace twiddle::fft
