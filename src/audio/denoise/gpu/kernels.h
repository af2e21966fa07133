// The kernels of `denoise`, on a block of spectra as [clip][frame][bin]. Each takes "spectra",
// "count" threads' worth of work, and the block's "frames" and "bins".
#pragma once

#include "gpu/kernel.h"

namespace twiddle::audio {

inline constexpr int kDenoiseThreads = 64;

/// A thread sums the power of one frame, into "energies".
gpu::Kernel make_energy_kernel();

/// The other two have a thread for each bin of each clip, whose noise power is in "noise", with
/// "noise_stride" between clips. This one adds the frames' power to it, by their "weights".
gpu::Kernel make_noise_kernel();

/// Applies the gains in place. "memory" has the clean power of the frame before the block, and gets
/// that of the one before the "next".
gpu::Kernel make_gain_kernel();

}  // namespace twiddle::audio
