// The cyclic convolution of one block with a kernel of the same shape.
#pragma once

#include <tuple>

#include "core/arena.h"
#include "core/memory.h"
#include "fft/convolve/problem.h"
#include "fft/cpu/backend.h"
#include "fft/cpu/kernels.h"
#include "fft/root_table.h"

namespace twiddle::fft {

/// A real line is taken as half as many complex points, so that all between its two FFTs is one
/// pass. The kernel's spectrum is kept in `scratch`.
template <class Real>
class CyclicFilter {
 public:
  static constexpr Index kTogether = 1;
  static constexpr bool kSharesBlocks = true;

  static std::vector<Blocks> blocks_for(const Arrangement& problem) {
    return problem.cheapest_blocks();
  }

  explicit CyclicFilter(const Problem& block)
      : half_(goes_in_pairs(block) ? block.length() / 2 : 0),
        bins_(half_ > 0 ? Shape{half_} : block.spectrum_shape()),
        transform_(half_ > 0 ? Problem{.shape = {half_}, .axes = {0}, .is_double = block.is_double}
                             : block) {
    if (half_ > 0) untangling_ = untangling_factors<Real>(block.length(), half_ / 2);
  }

  void set_kernel(std::byte* scratch, const UntypedView& kernel, int threads) const {
    const auto [response, spectrum, rest] = parts_of(scratch);
    std::fill_n(response + bins_.size(), kMostLanes, Bin{});
    transform_.run_in(rest, Direction::forward, as_points(kernel), View<Bin>(response, bins_),
                      threads);
    if (half_ == 0) return;
    const Signal<Real> bins{&response->re};
    kernels_.untangle(untangling_.data(), Direction::forward, half_, bins, bins);
    *response = ends_of(*response);
  }

  void run(std::byte* scratch, const UntypedView& block, int threads) const {
    const auto [response, spectrum, rest] = parts_of(scratch);
    const UntypedView bins = View<Bin>(spectrum, bins_);
    transform_.run_in(rest, Direction::forward, as_points(block), bins, threads);
    if (half_ > 0) {
      kernels_.filter_pairs(untangling_.data(), response, half_, &spectrum->re);
      const Bin ends = ends_of(*spectrum);
      *spectrum = ends_of({ends.re * response->re / 2, ends.im * response->im / 2});
    } else {
      const Signal<Real> product{&spectrum->re};
      kernels_.multiply(response, bins_.size(), 0, product, product);
    }
    transform_.run_in(rest, Direction::inverse, bins, as_points(block), threads);
  }

  Index scratch_bytes(int threads) const {
    return 2 * Arena::bytes<Bin>(bins_.size() + kMostLanes) + transform_.workspace_bytes(threads);
  }
  Index table_bytes() const { return transform_.table_bytes() + bytes_of(untangling_); }
  std::string schedule() const { return transform_.schedule(); }

 private:
  using Bin = Root<Real>;

  static bool goes_in_pairs(const Problem& block) {
    return block.kind == Kind::real && block.shape.rank() == 1 &&
           block.length() % (4 * widest_kernels<Real>().lanes) == 0;
  }

  /// From bin 0 of the pairs to the real bins 0 and `half_`, and twice the way back.
  static Bin ends_of(Bin bin) { return {bin.re + bin.im, bin.re - bin.im}; }

  UntypedView as_points(const UntypedView& block) const {
    return half_ > 0 ? UntypedView(block.data, bins_, sizeof(Bin), block.device) : block;
  }

  std::tuple<Bin*, Bin*, std::byte*> parts_of(std::byte* scratch) const {
    Arena arena(scratch);
    return {arena.take<Bin>(bins_.size() + kMostLanes).data(),
            arena.take<Bin>(bins_.size() + kMostLanes).data(), arena.take<std::byte>(0).data()};
  }

  Index half_;  // 0 unless it goes in pairs.
  Layout bins_;
  CpuBackend transform_;
  const FftKernels<Real>& kernels_ = widest_kernels<Real>();
  std::vector<Bin> untangling_;
};

}  // namespace twiddle::fft
