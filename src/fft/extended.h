// A real type with more bits than double, in which roots of unity are computed.
#pragma once

#include <limits>
#include <type_traits>

namespace twiddle::fft {

/// The unevaluated sum of two doubles (Dekker, Numer. Math. 18, 1971). It relies on the build's
/// `-ffp-contract=off`.
class DoubleDouble {
 public:
  constexpr DoubleDouble(double value = 0) : high_(value) {}

  constexpr explicit operator double() const { return high_; }
  constexpr explicit operator float() const { return static_cast<float>(high_); }

  friend constexpr DoubleDouble operator-(DoubleDouble a) { return {-a.high_, -a.low_}; }
  friend constexpr DoubleDouble operator-(DoubleDouble a, DoubleDouble b) { return a + -b; }
  friend constexpr DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble highs = exact_sum(a.high_, b.high_);
    return exact_sum(highs.high_, highs.low_ + (a.low_ + b.low_));
  }
  friend constexpr DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
    const DoubleDouble highs = exact_product(a.high_, b.high_);
    return exact_sum(highs.high_, highs.low_ + (a.high_ * b.low_ + a.low_ * b.high_));
  }
  friend constexpr DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
    const double first = a.high_ / b.high_;
    return exact_sum(first, (a - b * first).high_ / b.high_);
  }

 private:
  constexpr DoubleDouble(double high, double low) : high_(high), low_(low) {}

  static constexpr DoubleDouble exact_sum(double a, double b) {
    const double sum = a + b;
    const double of_b = sum - a;
    return {sum, (a - (sum - of_b)) + (b - of_b)};
  }

  static constexpr DoubleDouble exact_product(double a, double b) {
    const auto halves = [](double x) {
      const double spread = x * (0x1p27 + 1);
      const double high = spread - (spread - x);
      return DoubleDouble(high, x - high);
    };
    const DoubleDouble x = halves(a);
    const DoubleDouble y = halves(b);
    return {a * b,
            ((x.high_ * y.high_ - a * b) + x.high_ * y.low_ + x.low_ * y.high_) + x.low_ * y.low_};
  }

  double high_;
  double low_ = 0;
};

/// On Apple silicon, long double is only double.
using Extended =
    std::conditional_t<(std::numeric_limits<long double>::digits > 53), long double, DoubleDouble>;

}  // namespace twiddle::fft
