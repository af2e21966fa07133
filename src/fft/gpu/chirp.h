// Any length n as a convolution of a smooth one, by Bluestein's method. With the chirp
// c[j] = exp(-pi i j^2 / n), X[k] = c[k] * sum over j of (x[j] c[j]) conj(c[k - j]).
#pragma once

#include "fft/gpu/group_transform.h"

namespace twiddle::fft {

/// The steps around two forward transforms of the padded length.
struct Chirp {
  /// The chirp, and then the spectrum of its conjugate.
  gpu::Floats table;
  Index length;

  Point before(gpu::Int j, const Point& point) const { return point * load_point(table, 2 * j); }
  Point between(gpu::Int k, const Point& bin) const {
    return swapped(bin * load_point(table, 2 * (k + length)));
  }
  Point after(gpu::Int k, const Point& sum) const { return before(k, swapped(sum)); }

  /// A whole transform of `length` points by one group. It needs no chirp if `group` is that long.
  Bins transform(const GroupTransform& group, GroupTransform::Load load) const {
    using gpu::Int;
    const Index padded = group.schedule().length;
    if (padded == length) return group.transform(load, length);
    group.transform([&](Int team, Int j) { return before(j, load(team, j)); }, length)
        .store([&](Int k, const Point& bin) { group.put(group.team(), k, between(k, bin)); });
    gpu::barrier();
    Bins bins = group.transform([&](Int team, Int k) { return group.get(team, k); }, padded);
    bins.keep(length);
    bins.update([&](Int k, Point& sum) { sum = after(k, sum); });
    return bins;
  }
};

}  // namespace twiddle::fft
