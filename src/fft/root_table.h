#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "fft/roots.h"

namespace twiddle::fft {

/// Many roots of one order, quickly, from two short tables.
///
/// A root is c + c f, where c is the coarse one before it, and f is one less than the fine turn
/// from there. That turn is at most 1/64 of the circle, so c f adds next to no error in double.
template <class T, class Wide = std::conditional_t<std::is_same_v<T, float>, double, Extended>>
class RootTable {
 public:
  explicit RootTable(Index n) {
    const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)));
    shift_ = std::max(std::min(bits / 2, bits - 7), 0);
    const std::vector<Root<Wide>> fine = powers(1, Index{1} << shift_, n);
    const std::vector<Root<Wide>> coarse = powers(Index{1} << shift_, ((n - 1) >> shift_) + 1, n);
    fine_.resize(fine.size());
    coarse_.resize(coarse.size());
    std::ranges::transform(fine, fine_.begin(),
                           [](Root<Wide> turn) { return rounded<double>({turn.re - 1, turn.im}); });
    std::ranges::transform(coarse, coarse_.begin(), [](Root<Wide> root) {
      const Root<double> high = rounded<double>(root);
      return Parts{high, rounded<double>({root.re - high.re, root.im - high.im})};
    });
  }

  /// Both give exp(-2 pi i k / n), for k below n.
  Root<Wide> wide(Index k) const {
    const auto [high, low] = parts(k);
    return {Wide{high.re} + low.re, Wide{high.im} + low.im};
  }
  Root<T> operator()(Index k) const {
    const auto [high, low] = parts(k);
    return {static_cast<T>(high.re + low.re), static_cast<T>(high.im + low.im)};
  }

  Index bytes() const {
    return static_cast<Index>(fine_.size() * sizeof(Root<double>) + coarse_.size() * sizeof(Parts));
  }

 private:
  using Exact = std::conditional_t<std::is_same_v<Wide, double>, Extended, Wide>;

  struct Parts {
    Root<double> high;
    Root<double> low;
  };

  template <class To>
  static Root<To> rounded(Root<Wide> root) {
    return {static_cast<To>(root.re), static_cast<To>(root.im)};
  }

  /// Of root `step`. Each is a product of at most one exact root for each of its exponent's bits.
  static std::vector<Root<Wide>> powers(Index step, Index count, Index n) {
    std::vector<Root<Wide>> all(count, {1, 0});
    for (Index done = 1; done < count; done *= 2) {
      const Root<Wide> b = unit_root<Wide, Exact>(done * step, n);
      for (Index j = 0; j < std::min(done, count - done); ++j) {
        const Root<Wide> a = all[j];
        all[done + j] = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
      }
    }
    return all;
  }

  Parts parts(Index k) const {
    const auto& [c, low] = coarse_[k >> shift_];
    const Root<double>& f = fine_[k & ((Index{1} << shift_) - 1)];
    return {c, {low.re + (c.re * f.re - c.im * f.im), low.im + (c.re * f.im + c.im * f.re)}};
  }

  int shift_;
  std::vector<Root<double>> fine_;
  std::vector<Parts> coarse_;
};

/// `untangling_factor` for bins 0 to `last` of n real samples.
template <class T>
std::vector<Root<T>> untangling_factors(Index n, Index last) {
  const RootTable<T> root(n);
  std::vector<Root<T>> factors(last + 1);
  for (Index k = 0; k <= last; ++k) factors[k] = untangling_factor<T>(root.wide(k));
  return factors;
}

}  // namespace twiddle::fft
