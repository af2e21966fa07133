// Frames here are [..., n_fft], on the host, finite, and at least one.
#pragma once

#include <functional>

#include "twiddle/learned/model.h"

namespace twiddle::learned {

/// What a path should give. The loss is the mean squared error of its real outputs.
enum class Target {
  spectrum,  ///< The spectrum path: the exact FFT.
  q8,        ///< The same path: the ungated network, its twiddles' parts rounded to max / 127.
  mel,       ///< The mel path: the exact log-mel.
};

/// The loss, and its derivatives in the model's own order. The target counts as a constant.
struct Gradient {
  double loss = 0;
  std::vector<std::complex<double>> twiddles;  ///< By the real part, and by the imaginary part.
  std::vector<double> mask;
  std::vector<double> weights;  ///< Of the correction of the target's path, like `bias`.
  std::vector<double> bias;
};

double loss(const Model& model, const View<const float>& frames, Target target, int threads = 0);
Gradient gradient(const Model& model, const View<const float>& frames, Target target,
                  int threads = 0);

struct StepOptions {
  Target target = Target::spectrum;
  /// Whether these move too, beside the correction of the target's path.
  bool twiddles = false;
  bool mask = false;
  int threads = 0;
};

/// One step of gradient descent, with `rate` halved until the loss on these frames does not rise.
/// Returns the loss before the step. Throws if there is nothing to move.
double train_step(Model& model, const View<const float>& frames, double rate,
                  const StepOptions& options = {});

/// Solves for the correction of the target's path by least squares. The mel loss is badly
/// conditioned, so for that it fits the windowed spectrum, with each frame weighed by the inverse
/// of its energy, and keeps the old correction if that had a lower loss. `progress` may throw to
/// stop it. Throws for the identity.
void fit_correction(Model& model, const View<const float>& frames, Target target = Target::spectrum,
                    const std::function<void(Index done, Index total)>& progress = {});

struct Fit {
  Model model;
  /// In Frobenius's norm, over that of the matrix.
  double error;
};

/// Learns the twiddles of an all-Forward network for y = matrix x, from a host matrix [N, N].
/// `progress` may throw to stop it.
Fit fit(const View<const std::complex<float>>& matrix,
        const std::function<void(Index done, Index total)>& progress = {});

}  // namespace twiddle::learned
