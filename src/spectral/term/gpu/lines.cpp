#include <fmt/format.h>

#include "spectral/term/gpu/bins.h"
#include "spectral/term/gpu/kernels.h"

namespace twiddle::spectral::term {
namespace {

using fft::Point;
using gpu::Int;

/// A real line is transformed as a complex one. That doubles its arithmetic, but not its traffic.
class AxisCallbacks final : public fft::Callbacks {
 public:
  AxisCallbacks(const Axis& axis, bool is_inverse) : axis_(axis), is_inverse_(is_inverse) {}

  Point load(Int line, Int j) const override {
    if (!is_inverse_) {
      if (axis_.is_halved) return {from_.load(from_start_ + element(line, j, axis_.points)), 0};
      return fft::load_point(from_, from_start_ + 2 * element(line, j, axis_.points));
    }
    return swapped(load_bin(axis_, j, [&](Int place) {
      return fft::load_point(from_, from_start_ + 2 * element(line, place, axis_.kept()));
    }));
  }

  void store(Int line, Int k, const Point& bin) const override {
    if (is_inverse_ && axis_.is_halved)
      return to_.store(to_start_ + element(line, k, axis_.points), bin.im);
    if (is_inverse_)
      return fft::store_point(to_, to_start_ + 2 * element(line, k, axis_.points), swapped(bin));
    when(is_kept(axis_, k), [&] {
      fft::store_point(to_, to_start_ + 2 * element(line, place_of(axis_, k), axis_.kept()), bin);
    });
  }

 private:
  Int element(Int line, Int i, Index extent) const {
    return (line / inner_ * extent + i) * inner_ + line % inner_;
  }

  Axis axis_;
  bool is_inverse_;
  gpu::Floats from_ = gpu::input("scratch_in");
  gpu::Floats to_ = gpu::output("scratch_out");
  Int from_start_ = gpu::scalar("in_start");
  Int to_start_ = gpu::scalar("out_start");
  Int inner_ = gpu::scalar("inner");
};

}  // namespace

fft::Use along_axis(const Axis& axis, bool is_inverse) {
  const fft::Use::Access modes{.starts_on_sectors = false};
  const fft::Use::Access points{.reals = axis.is_halved ? 1 : 2, .starts_on_sectors = false};
  return {.name = fmt::format("term_{}{}_{}", axis.is_halved ? "real_" : "",
                              is_inverse ? "inverse" : "forward", axis.points),
          .connect = [=] { return std::make_unique<AxisCallbacks>(axis, is_inverse); },
          .loads = is_inverse ? modes : points,
          .stores = is_inverse ? points : modes};
}

}  // namespace twiddle::spectral::term
