#include "fft/convolve/problem.h"

#include <algorithm>
#include <cmath>

#include "core/integer.h"
#include "fft/convolution.h"
#include "op/work.h"

namespace twiddle::fft {
namespace {

constexpr Index kMostCodeletPoints = 1 << 15;

/// One that every SIMD width's codelets can take, but for a few points.
Index fast_length(Index least) {
  return convolution_length(least, least <= 8 ? 2 : least <= 128 ? 8 : least <= 4096 ? 32 : 512);
}

/// The zeros before the signal and those after it may be the same ones, round the cycle.
Blocks one_block(Index signal, Index kernel, const Window& window) {
  const Index first = std::min(window.start, std::max<Index>(window.start - (kernel - 1), 0));
  const Index skipped = window.start - first;
  const Index samples = std::min(signal - first, skipped + window.extent);
  const Index least = std::max({skipped + window.extent, samples + kernel - 1 - skipped, kernel});
  return {fast_length(least), first, skipped, window.extent, 1};
}

}  // namespace

Shape ConvolutionProblem::output_shape() const {
  Shape shape = a;
  for (int axis = 0; axis < a.rank(); ++axis) shape[axis] = a[axis] == 1 ? b[axis] : a[axis];
  for (const Window& window : windows) shape[window.axis] = window.extent;
  return shape;
}

Arrangement::Arrangement(const ConvolutionProblem& problem)
    : problem_(problem), windows_(problem.windows) {
  // With a single element, a full convolution is only a product.
  std::erase_if(windows_, [&](const Window& window) {
    const auto [least, most] = std::minmax({problem.a[window.axis], problem.b[window.axis]});
    return least == 1 && window.start == 0 && window.extent == most;
  });
  if (windows_.empty()) windows_ = {std::ranges::max(problem.windows, {}, &Window::extent)};
  std::ranges::sort(windows_, {}, &Window::axis);
  for (int axis = 0; axis < problem.a.rank(); ++axis) {
    if (std::ranges::count(windows_, axis, &Window::axis) == 0) order_.push_back(axis);
  }
  double ratio = 1;
  for (const Window& window : windows_) {
    order_.push_back(window.axis);
    ratio *=
        static_cast<double>(problem.b[window.axis]) / static_cast<double>(problem.a[window.axis]);
  }
  is_swapped_ = ratio > 1;
  signal = arranged(is_swapped_ ? problem.b : problem.a);
  kernel = arranged(is_swapped_ ? problem.a : problem.b);
  out = arranged(problem.output_shape());
}

Shape Arrangement::arranged(const Shape& values) const {
  Shape result;
  for (const int axis : order_) result.push_back(values[axis]);
  return result;
}

Arrangement::Views Arrangement::arrange(const UntypedView& a, const UntypedView& b,
                                        const UntypedView& result) const {
  const auto view = [&](const UntypedView& given) {
    return UntypedView(given.data,
                       {arranged(given.layout.shape()), arranged(given.layout.strides())},
                       given.element_bytes, given.device);
  };
  return {view(is_swapped_ ? b : a), view(is_swapped_ ? a : b), view(result)};
}

std::vector<Blocks> Arrangement::whole_blocks() const {
  std::vector<Blocks> blocks;
  for (int axis = batch_rank(); const Window& window : windows_) {
    blocks.push_back(one_block(signal[axis], kernel[axis], window));
    ++axis;
  }
  return blocks;
}

Blocks Arrangement::blocks_of(std::size_t i, Index length) const {
  const Index skipped = kernel[batch_rank() + static_cast<int>(i)] - 1;
  const Index step = length - skipped;
  return {length, windows_[i].start - skipped, skipped, step, ceil_div(windows_[i].extent, step)};
}

/// Each axis in turn takes its best length for those of the others.
std::vector<Blocks> Arrangement::cheapest_blocks() const {
  const std::vector<Blocks> whole = whole_blocks();
  std::vector<Blocks> best = whole;
  for (std::size_t turn = 0; turn < 2 * best.size(); ++turn) {
    const std::size_t i = turn % best.size();
    const Index taps = kernel[batch_rank() + static_cast<int>(i)];
    std::vector<Blocks> trial = best;
    for (Index length = 16; length < whole[i].length; length *= 2) {
      if (length <= taps) continue;
      trial[i] = blocks_of(i, length);
      // As many blocks may do at a shorter length, which is no slower for a four-step FFT.
      if (length > kMostCodeletPoints)
        trial[i] =
            blocks_of(i, fast_length(ceil_div(windows_[i].extent, trial[i].count) + taps - 1));
      if (cost(trial) < cost(best)) best = trial;
    }
  }
  return best;
}

/// A transform's passes grow with the logarithm of its size, and slow as it leaves each cache.
double Arrangement::cost(const std::vector<Blocks>& blocks) const {
  double points = 1;
  double count = elements_of(out.leading(batch_rank()));
  for (const Blocks& along : blocks) {
    points *= static_cast<double>(along.length);
    count *= static_cast<double>(along.count);
  }
  const double bytes = points * static_cast<double>(problem_.element_bytes());
  const double slowness = bytes <= 0x2000 ? 1 : bytes <= 0x40000 ? 1.3 : bytes <= 0x400000 ? 2 : 3;
  const double rows = points / static_cast<double>(blocks.back().length);
  const double each = points * (std::log2(points) + 4) * slowness + 200 * rows + 2000;
  return (2 * count + elements_of(kernel.leading(batch_rank()))) * each;
}

Problem Arrangement::transform(const std::vector<Blocks>& blocks, const Shape& batch) const {
  Problem fft{.shape = batch,
              .axes = {},
              .kind = problem_.is_complex ? Kind::complex : Kind::real,
              .is_double = problem_.is_double};
  for (const Blocks& along : blocks) {
    fft.axes.push_back(fft.shape.rank());
    fft.shape.push_back(along.length);
  }
  return fft;
}

}  // namespace twiddle::fft
