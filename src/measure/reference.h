// Plain float64 versions of the kernels, which a benchmark checks against before it times.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "spectral/grid.h"
#include "twiddle/audio.h"

namespace twiddle::measure {

/// The forward DFT, by the textbook recursion.
std::vector<std::complex<double>> reference_dft(std::span<const std::complex<double>> signal);

/// One clip's features as [n_mels][frames], for Whisper's recipe at any `n_fft`.
std::vector<double> reference_log_mel(const audio::Recipe& recipe, std::span<const float> samples);

/// {phi, g} of one plane. All three are [row][x].
std::vector<std::complex<double>> reference_bracket(const spectral::Grid& grid,
                                                    std::span<const std::complex<double>> phi,
                                                    std::span<const std::complex<double>> g);

}  // namespace twiddle::measure
