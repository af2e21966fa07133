#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "fft/roots.h"

namespace twiddle::fft {

/// Many roots of one order, quickly: each is the product of two from short tables, in a wider type.
template <class T>
class RootTable {
 public:
  using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

  explicit RootTable(Index n)
      : shift_(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) / 2) {
    for (Index k = 0; k < Index{1} << shift_; ++k) fine_.push_back(unit_root<Wide>(k, n));
    for (Index k = 0; k < n; k += Index{1} << shift_) coarse_.push_back(unit_root<Wide>(k, n));
  }

  /// Both give exp(-2 pi i k / n), for k below n.
  Root<Wide> wide(Index k) const {
    const Root<Wide> a = coarse_[k >> shift_];
    const Root<Wide> b = fine_[k & ((Index{1} << shift_) - 1)];
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  Root<T> operator()(Index k) const {
    const Root<Wide> root = wide(k);
    return {static_cast<T>(root.re), static_cast<T>(root.im)};
  }

 private:
  int shift_;
  std::vector<Root<Wide>> fine_;
  std::vector<Root<Wide>> coarse_;
};

}  // namespace twiddle::fft
