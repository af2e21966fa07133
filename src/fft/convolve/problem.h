// What a convolution computes, and how it is cut into cyclic ones.
#pragma once

#include <memory>
#include <vector>

#include "core/range.h"
#include "fft/backend.h"

namespace twiddle::fft {

/// Along `axis`, result i is element `start` + i of the full convolution, or zero beyond its ends.
struct Window {
  int axis;
  Index start;
  Index extent;
};

struct ConvolutionProblem {
  Shape a;
  Shape b;
  std::vector<Window> windows;  ///< The other axes broadcast.
  bool is_complex = false;
  bool is_double = false;

  Shape output_shape() const;
  Index element_bytes() const { return (is_complex ? 2 : 1) * (is_double ? 8 : 4); }
};

/// Overlap-save along one axis. Block n is `length` samples of the signal from `first` + n `step`
/// on. Its cyclic convolution with the kernel has `step` results, after `skipped` that wrapped.
struct Blocks {
  Index length;
  Index first;
  Index skipped;
  Index step;
  Index count;
};

/// The problem with its convolved axes last, and with the operand that is shorter along those as
/// the kernel.
class Arrangement {
 public:
  explicit Arrangement(const ConvolutionProblem& problem);

  struct Views {
    UntypedView signal;
    UntypedView kernel;
    UntypedView out;
  };
  Views arrange(const UntypedView& a, const UntypedView& b, const UntypedView& result) const;

  /// For each convolved axis: the one block that gives all its results, or the cheapest blocks.
  std::vector<Blocks> whole_blocks() const;
  std::vector<Blocks> cheapest_blocks() const;
  /// Those of this length along the `i`th, which must be longer than the kernel.
  Blocks blocks_of(std::size_t i, Index length) const;
  /// The FFT of one block for each item of `batch`.
  Problem transform(const std::vector<Blocks>& blocks, const Shape& batch = {}) const;

  int batch_rank() const { return out.rank() - static_cast<int>(windows_.size()); }

  Shape signal;
  Shape kernel;
  Shape out;

 private:
  Shape arranged(const Shape& values) const;
  double cost(const std::vector<Blocks>& blocks) const;

  ConvolutionProblem problem_;
  std::vector<Window> windows_;
  std::vector<int> order_;  // The problem's axis for each of these.
  bool is_swapped_ = false;
};

/// A plan on one device. The plan checks every argument before it calls one.
class ConvolutionBackend {
 public:
  virtual ~ConvolutionBackend() = default;

  virtual void run(const UntypedView& a, const UntypedView& b, const UntypedView& out,
                   const RunOptions& options) const = 0;
  virtual Index workspace_bytes(int threads) const = 0;
  virtual Index table_bytes() const = 0;
  virtual std::string schedule() const = 0;
};

std::unique_ptr<ConvolutionBackend> make_cpu_convolution(const ConvolutionProblem& problem);
std::unique_ptr<ConvolutionBackend> make_gpu_convolution(const ConvolutionProblem& problem,
                                                         Device device);

}  // namespace twiddle::fft
