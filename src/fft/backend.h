#pragma once

#include <memory>
#include <string>

#include "twiddle/run.h"

namespace twiddle::fft {

enum class Direction { forward, inverse };

/// What a plan computes.
struct Problem {
  Shape shape;  ///< The signal's.
  int axis;
  bool is_real;
  bool is_double;

  Index length() const { return shape[axis]; }
  Index bins() const { return is_real ? length() / 2 + 1 : length(); }
};

/// An FFT plan on one device. The plan checks every argument before it calls one.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual void run(Direction direction, const UntypedView& in, const UntypedView& out,
                   const RunOptions& options) const = 0;
  virtual Index workspace_bytes(int threads) const = 0;
  virtual std::string schedule() const = 0;
};

std::unique_ptr<Backend> make_cpu_backend(const Problem& problem);
std::unique_ptr<Backend> make_gpu_backend(const Problem& problem, Device device);

}  // namespace twiddle::fft
