#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "twiddle/array.h"
#include "twiddle/error.h"

namespace twiddle::learned {

/// What a butterfly makes of its values (u, v): (u - wv, u + wv), (u, v) or (u + wv, u - wv).
enum class Gate : std::int8_t { reverse = -1, skip = 0, forward = 1 };

enum class CorrectionKind { identity, affine, band };

/// The sizes of a model. N = `n_fft` = 2^L.
struct ModelOptions {
  /// A power of two from 8 to 4096.
  Index n_fft = 512;
  Index n_mels = 40;
  Index sample_rate = 16000;
  CorrectionKind correction = CorrectionKind::identity;
  /// Up to 1024 for a band, and otherwise 0.
  Index radius = 0;

  friend bool operator==(const ModelOptions&, const ModelOptions&) = default;
};

/// y[i] = bias[i] + the sum of weights[i][t] z[i + t - radius], with zeros beyond the ends of z.
/// An affine correction is that with a radius of 0. The identity has no weights and no bias.
struct Correction {
  std::vector<float> weights;  ///< [2N][2 radius + 1]
  std::vector<float> bias;     ///< [2N]

  friend bool operator==(const Correction&, const Correction&) = default;
};

/// The input is bit-reversed. In stage s, with h = 2^s, butterfly b joins the positions
/// p = 2h floor(b / h) + b mod h and p + h. The outputs, as 2N interleaved reals, are multiplied by
/// the mask and then corrected.
///
/// The spectrum path takes frames as they are. The mel path is a periodic Hann window, the network,
/// the power of bins 0 to N / 2, Slaney's mel bank from 0 Hz to Nyquist, and log10 max(x, 1e-10).
///
/// Change any value, but no size. Whatever uses a model first calls `validate`.
struct Model {
  /// The exact FFT, and the exact log-mel.
  explicit Model(const ModelOptions& options = {});

  /// Throws for a size, a gate or a number that is out of range.
  void validate() const;
  /// Both become the identity again.
  void reset_correction();

  /// Host frames [..., N] give [..., N] and [..., n_mels]. These are plain loops in double, which
  /// define what `Compiled` does quickly.
  Array<std::complex<float>> spectrum(const View<const float>& frames, int threads = 0) const;
  Array<float> log_mel(const View<const float>& frames, int threads = 0) const;

  friend bool operator==(const Model&, const Model&) = default;

  ModelOptions options;
  std::vector<std::complex<float>> twiddles;  ///< [L][N / 2], like the gates.
  std::vector<Gate> mel_gates;
  std::vector<Gate> spectrum_gates;
  std::vector<float> mask;  ///< [2N]
  Correction mel_correction;
  Correction spectrum_correction;
};

}  // namespace twiddle::learned
