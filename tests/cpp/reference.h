// The definitions, written directly and sharing no code with the library.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "twiddle/audio.h"

namespace twiddle::test {

using Exact = std::complex<long double>;

/// The forward DFT by the O(n^2) sum.
std::vector<Exact> direct_dft(const std::vector<Exact>& signal);

/// Features as [n_mels][frames], for Slaney's scale and norm and a full-length window.
std::vector<double> direct_log_mel(const audio::Recipe& recipe, std::span<const float> samples);

}  // namespace twiddle::test
