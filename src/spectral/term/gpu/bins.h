// Between the bins of an axis's transform and the places of its kept modes, in a kernel.
#pragma once

#include "fft/gpu/group_transform.h"
#include "spectral/term/axis.h"

namespace twiddle::spectral::term {

inline gpu::Bool is_kept(const Axis& axis, gpu::Int bin) {
  return either(bin < axis.low(), axis.low() + axis.points - axis.kept() - 1 < bin);
}

/// A bin that is dropped gets some other's.
inline gpu::Int place_of(const Axis& axis, gpu::Int bin) {
  if (axis.is_halved) return min(bin, axis.kept() - 1);
  return select(bin < axis.low(), bin, max(bin - (axis.points - axis.kept()), 0));
}

/// Any bin of a line, given the mode at each place.
inline fft::Point load_bin(const Axis& axis, gpu::Int j,
                           FunctionRef<fft::Point(gpu::Int)> mode_at) {
  const gpu::Int mirror = axis.points - j;
  const gpu::Int bin = axis.is_halved ? min(j, mirror) : j;
  fft::Point mode = fft::zero_unless(is_kept(axis, bin), mode_at(place_of(axis, bin)));
  if (axis.is_halved)
    mode.im = select(either(equal(j, 0), equal(j, mirror)), gpu::Float(0),
                     select(j < mirror, mode.im, -mode.im));
  return mode;
}

}  // namespace twiddle::spectral::term
